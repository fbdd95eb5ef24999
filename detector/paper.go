package detector

import "phased/word"

// A Decision is the outcome of comparing one chunk, S2, with the chunk before it, S1.
//
// When Changed is set, a phase has either begun at the start of S1 or ended at the end of S1.
type Decision struct {
	Words      int64   // the number seen so far, which is the end of S2
	Similarity float64 // from 0 to 1
	InPhase    bool    // the similarity reached the threshold
	Changed    bool    // InPhase differs from the decision before; a profile begins outside a phase
}

// Paper is the detector in figures 1 and 2 of Hind, Rajan and Sweeney, "The Phase Shift Detection
// Problem is Non-Monotonic". It works online, in memory proportional to the distinct words of two
// chunks.
type Paper struct {
	config  PaperConfig
	counts  chunkCounts
	words   int64
	lacking int // words that the present chunk still needs
	mean    float64
	inPhase bool
}

// NewPaper returns a detector at the start of a profile.
func NewPaper(c PaperConfig) (*Paper, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	return &Paper{config: c, counts: newChunkCounts(), lacking: c.ChunkSize}, nil
}

// Write takes the next words of the profile, and calls decided for each chunk that they complete,
// except the very first. How the profile is cut into calls makes no difference.
func (p *Paper) Write(words []word.Word, decided func(Decision)) {
	for len(words) > 0 {
		n := min(len(words), p.lacking)
		p.counts.add(words[:n])
		words, p.words, p.lacking = words[n:], p.words+int64(n), p.lacking-n
		if p.lacking > 0 {
			return
		}
		p.lacking = p.config.ChunkSize
		if overlap := p.counts.endChunk(); p.words > int64(p.config.ChunkSize) {
			if decision := p.decide(overlap); decided != nil {
				decided(decision)
			}
		}
	}
}

func (p *Paper) decide(o chunkOverlap) Decision {
	similarity := o.similarity(p.config.Model, p.config.ChunkSize)
	comparisons := p.words/int64(p.config.ChunkSize) - 1
	p.mean += (similarity - p.mean) / float64(comparisons)

	was := p.inPhase
	p.inPhase = p.config.Threshold.reachedBy(similarity, p.mean)
	return Decision{Words: p.words, Similarity: similarity, InPhase: p.inPhase, Changed: p.inPhase != was}
}
