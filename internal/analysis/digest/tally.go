package digest

import (
	"cmp"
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

// A Branch is a conditional branch or a table jump.
type Branch struct {
	At Place
	Outcomes
}

// Branches returns the branches of some phases, in order of place.
func (d *Digest) Branches(phases ...int) []Branch {
	moves := 0
	for _, phase := range phases {
		moves += int(d.Tally(phase).Moves.count)
	}
	all := make([]Branch, 0, moves)
	for move := range d.MovesOf(phases...) {
		switch {
		case !move.Kind.IsWord():
		case move.Taken:
			all = append(all, Branch{move.From, Outcomes{Taken: move.Count}})
		default:
			all = append(all, Branch{move.From, Outcomes{NotTaken: move.Count}})
		}
	}
	slices.SortFunc(all, func(a, b Branch) int { return cmp.Compare(a.At, b.At) })
	merged := all[:0]
	for _, b := range all {
		if last := len(merged) - 1; last >= 0 && merged[last].At == b.At {
			merged[last].Taken += b.Taken
			merged[last].NotTaken += b.NotTaken
		} else {
			merged = append(merged, b)
		}
	}
	return merged
}

// Largest returns the keys of the largest values, largest first. Of equal values, the lowest key comes first.
func Largest[K, V cmp.Ordered](values map[K]V, most int) []K {
	type entry struct {
		key   K
		value V
	}
	entries := make([]entry, 0, len(values))
	for key, value := range values {
		entries = append(entries, entry{key, value})
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(b.value, a.value), cmp.Compare(a.key, b.key)) })
	keys := make([]K, min(len(entries), most))
	for i := range keys {
		keys[i] = entries[i].key
	}
	return keys
}
