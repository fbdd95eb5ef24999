package detector

import (
	"errors"
	"slices"

	"phased/word"
)

// A MultiScale finds the paper's similarities for both models at several chunk sizes, in one pass. A size
// that is a multiple of a smaller one is summed from that one's counts, so it costs next to nothing.
type MultiScale struct {
	rungs []*rung
}

type rung struct {
	size, filled int
	counts       chunkCounts
	chunks       int
	fromWords    bool
	above        []*rung
	similarities [2][]float64 // by model
}

// NewMultiScale returns a ladder for chunk sizes above 1, given in any order.
func NewMultiScale(sizes []int) (*MultiScale, error) {
	l := new(MultiScale)
	for _, size := range slices.Compact(slices.Sorted(slices.Values(sizes))) {
		if size < 2 {
			return nil, errors.New("a chunk must have at least 2 words")
		}
		r := &rung{size: size, counts: newChunkCounts(), fromWords: true}
		for _, below := range slices.Backward(l.rungs) {
			if size%below.size == 0 {
				below.above, r.fromWords = append(below.above, r), false
				break
			}
		}
		l.rungs = append(l.rungs, r)
	}
	return l, nil
}

// Write takes the next words of the profile.
func (l *MultiScale) Write(words []word.Word) {
	for _, r := range l.rungs {
		for rest := words; r.fromWords && len(rest) > 0; {
			n := min(len(rest), r.size-r.filled)
			r.counts.add(rest[:n])
			r.advance(n)
			rest = rest[n:]
		}
	}
}

func (r *rung) advance(words int) {
	if r.filled += words; r.filled < r.size {
		return
	}
	for _, above := range r.above {
		above.counts.addPresent(&r.counts)
		above.advance(r.size)
	}
	overlap := r.counts.endChunk()
	if r.filled, r.chunks = 0, r.chunks+1; r.chunks > 1 {
		for _, model := range [...]Model{Weighted, Unweighted} {
			r.similarities[model] = append(r.similarities[model], overlap.similarity(model, r.size))
		}
	}
}

// Similarities returns that of each whole chunk, from the second, to the one before it.
func (l *MultiScale) Similarities(size int, model Model) []float64 {
	for _, r := range l.rungs {
		if r.size == size && (model == Weighted || model == Unweighted) {
			return r.similarities[model]
		}
	}
	return nil
}
