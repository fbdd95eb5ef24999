package detector

import (
	"errors"
	"slices"

	"phased/word"
)

// A MultiScale finds the paper's similarities for both models at several chunk sizes, in one pass. A size
// that is a multiple of a smaller one is summed from the smaller one's counts, so it costs very little.
type MultiScale struct {
	levels []*level
}

// A level holds the counts and the similarities of one chunk size.
type level struct {
	size, filled int
	counts       chunkCounts
	chunks       int
	fromWords    bool
	above        []*level
	similarities [2][]float64 // by model
}

// NewMultiScale returns a MultiScale for chunk sizes above 1, given in any order.
func NewMultiScale(sizes []int) (*MultiScale, error) {
	m := new(MultiScale)
	for _, size := range slices.Compact(slices.Sorted(slices.Values(sizes))) {
		if size < 2 {
			return nil, errors.New("a chunk must have at least 2 words")
		}
		l := &level{size: size, counts: newChunkCounts(), fromWords: true}
		for _, below := range slices.Backward(m.levels) {
			if size%below.size == 0 {
				below.above, l.fromWords = append(below.above, l), false
				break
			}
		}
		m.levels = append(m.levels, l)
	}
	return m, nil
}

// Write takes the next words of the profile.
func (m *MultiScale) Write(words []word.Word) {
	for _, l := range m.levels {
		for rest := words; l.fromWords && len(rest) > 0; {
			n := min(len(rest), l.size-l.filled)
			l.counts.add(rest[:n])
			l.advance(n)
			rest = rest[n:]
		}
	}
}

func (l *level) advance(words int) {
	if l.filled += words; l.filled < l.size {
		return
	}
	for _, above := range l.above {
		above.counts.addPresent(&l.counts)
		above.advance(l.size)
	}
	overlap := l.counts.endChunk()
	if l.filled, l.chunks = 0, l.chunks+1; l.chunks > 1 {
		for _, model := range [...]Model{Weighted, Unweighted} {
			l.similarities[model] = append(l.similarities[model], overlap.similarity(model, l.size))
		}
	}
}

// Similarities returns the similarity of each whole chunk, from the second on, to the chunk before it.
func (m *MultiScale) Similarities(size int, model Model) []float64 {
	for _, l := range m.levels {
		if l.size == size && (model == Weighted || model == Unweighted) {
			return l.similarities[model]
		}
	}
	return nil
}
