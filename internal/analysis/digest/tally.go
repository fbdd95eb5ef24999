package digest

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Shares returns each function's share of the tally's time, by index.
func (t *Tally) Shares() map[int]float64 {
	times, total := map[int]time.Duration{}, time.Duration(0)
	for place, weight := range t.Samples {
		times[place.Function()] += weight.Time
		total += weight.Time
	}
	shares := make(map[int]float64, len(times))
	for function, used := range times {
		shares[function] = float64(used) / float64(total)
	}
	return shares
}

// Outcomes are how often a branch went each way.
type Outcomes struct{ Taken, NotTaken int64 }

// Total returns how often the branch was seen.
func (o Outcomes) Total() int64 { return o.Taken + o.NotTaken }

// Bias returns the share of times that the branch was taken.
func (o Outcomes) Bias() float64 { return float64(o.Taken) / float64(max(1, o.Total())) }

// Branches returns the outcomes of each conditional branch and table jump.
func (t *Tally) Branches() map[Place]Outcomes {
	branches := map[Place]Outcomes{}
	for move, count := range t.Moves {
		if !move.Kind.IsWord() {
			continue
		}
		o := branches[move.From]
		if move.Taken {
			o.Taken += count
		} else {
			o.NotTaken += count
		}
		branches[move.From] = o
	}
	return branches
}

// Largest returns the keys of the largest values, largest first. Of equal values, the lowest key comes first.
func Largest[K, V cmp.Ordered](values map[K]V, most int) []K {
	keys := slices.SortedFunc(maps.Keys(values), func(a, b K) int { return cmp.Or(cmp.Compare(values[b], values[a]), cmp.Compare(a, b)) })
	return keys[:min(len(keys), most)]
}
