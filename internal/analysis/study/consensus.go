package study

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"phased/detector"
)

// A Consensus is the phase structure that the settings agree on.
type Consensus struct {
	// Support is, at the end of each smallest chunk, the share of settings that see a change there.
	Support    []float64  `json:"support"`
	Boundaries []Boundary `json:"boundaries"`
	Nearest    []Setting  `json:"nearest"` // the best first
}

// A Boundary lies between two phases.
type Boundary struct {
	Word       int64   `json:"word"`
	Seconds    float64 `json:"seconds"`
	Confidence float64 `json:"confidence"` // the support at this word
}

// A Setting is flags for the paper's detector, and how well its phases match the consensus.
type Setting struct {
	Flags string  `json:"flags"`
	Score float64 `json:"score"`
}

const (
	leastSupport = 1.0 / 3
	// Support must fall by this much between two boundaries.
	leastDip      = 0.15
	nearestToShow = 3
)

// A voter is one setting's decisions.
type voter struct {
	model  detector.Model
	series *Series
	Strip
}

func (s *Sweep) consensus(study *Study) Consensus {
	var voters []voter
	for model, m := range [...]*Model{detector.Weighted: &study.Weighted, detector.Unweighted: &study.Unweighted} {
		for i := range m.Series {
			series := &m.Series[i]
			for _, strip := range append(slices.Clone(series.ByThreshold), series.AtMean) {
				voters = append(voters, voter{detector.Model(model), series, strip})
			}
		}
	}
	c := Consensus{Support: s.support(voters), Boundaries: []Boundary{}}
	for _, i := range peaks(c.Support) {
		c.Boundaries = append(c.Boundaries, Boundary{int64(i+1) * s.smallest(), s.times[i+1].Seconds(), c.Support[i]})
	}
	// Of settings that do equally well, a smaller chunk places boundaries more exactly.
	slices.SortStableFunc(voters, func(a, b voter) int { return cmp.Compare(a.series.ChunkSize, b.series.ChunkSize) })
	for _, v := range voters {
		c.Nearest = append(c.Nearest, Setting{v.flags(), v.score(c.Boundaries)})
	}
	slices.SortStableFunc(c.Nearest, func(a, b Setting) int { return cmp.Compare(b.Score, a.Score) })
	c.Nearest = c.Nearest[:min(len(c.Nearest), nearestToShow)]
	return c
}

// sees reports whether the voter has a transition at either of the comparisons that a change at the
// position would affect.
func (v *voter) sees(position int64) bool {
	size := int64(v.series.ChunkSize)
	// Comparison i is between the chunks on either side of (i+1)*size.
	for _, i := range [...]int64{position/size - 1, (position+size-1)/size - 1} {
		if i >= 0 && i < int64(len(v.Decisions)) && v.Decisions[i] == 'T' {
			return true
		}
	}
	return false
}

// support returns the share of the vote for a change at each position. A setting's weight is the share of the
// profile in which it sees no change, since a setting that sees change everywhere locates none.
func (s *Sweep) support(voters []voter) []float64 {
	support, total := make([]float64, s.words/s.smallest()-1), 0.0
	seen := make([]int, 0, len(support))
	for _, v := range voters {
		seen = seen[:0]
		for i := range support {
			if v.sees(int64(i+1) * s.smallest()) {
				seen = append(seen, i)
			}
		}
		weight := 1 - float64(len(seen))/float64(len(support))
		total += weight
		for _, i := range seen {
			support[i] += weight
		}
	}
	for i := range support {
		support[i] = min(1, support[i]/max(total, 1e-9))
	}
	return support
}

// peaks returns the middle of each high point that stands clear of its neighbours.
func peaks(support []float64) (found []int) {
	first, last, low := -1, -1, 0.0
	for i, value := range append(slices.Clone(support), 0) {
		switch {
		case first < 0 && value >= max(leastSupport, low+leastDip), first >= 0 && value > support[first]:
			first, last = i, i
		case first < 0:
			low = min(low, value)
		case value == support[first] && last == i-1:
			last = i
		case value <= support[first]-leastDip:
			found, first, low = append(found, (first+last)/2), -1, value
		}
	}
	return found
}

// score is the F1 of a setting's transitions against the boundaries, times the share of its decisions
// that are in a phase or are explained by a boundary.
func (v *voter) score(boundaries []Boundary) float64 {
	size := int64(v.series.ChunkSize)
	transitions, matched, wasted := 0, 0, 0
	for i := 0; i < len(v.Decisions); i++ {
		if v.Decisions[i] == 'P' {
			continue
		}
		first := i
		for i+1 < len(v.Decisions) && v.Decisions[i+1] == 'T' {
			i++
		}
		transitions, wasted = transitions+1, wasted+i+1-first
		next, _ := slices.BinarySearchFunc(boundaries, int64(first)*size+1, func(b Boundary, word int64) int { return cmp.Compare(b.Word, word) })
		if next < len(boundaries) && boundaries[next].Word < int64(i+2)*size {
			matched, wasted = matched+1, wasted-min(2, i+1-first)
		}
	}
	if transitions+len(boundaries) == 0 {
		return 1
	}
	return 2 * float64(matched) / float64(transitions+len(boundaries)) * (1 - float64(wasted)/float64(len(v.Decisions)))
}

// flags returns the voter's setting as flags. It rounds the threshold as far as the decisions stay the same.
func (v *voter) flags() string {
	threshold := v.Threshold
	for scale := 10.0; scale < 1e12; scale *= 10 {
		if short := math.Round(v.Threshold*scale) / scale; decide(v.series.Similarity, short).Decisions == v.Decisions {
			threshold = short
			break
		}
	}
	return fmt.Sprintf("--detector paper --chunk-size %d --model %v --threshold %v", v.series.ChunkSize, v.model, threshold)
}
