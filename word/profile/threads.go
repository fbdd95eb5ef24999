package profile

import (
	"cmp"
	"slices"
	"strings"
)

// A ThreadShare is the part of some samples that fell on the threads of one name.
type ThreadShare struct {
	Thread
	Share float64
}

// BusiestThreads returns up to limit threads, the heaviest first. Threads whose names differ only in a final
// number go together, with a * in its place. Those with no name count only towards the whole.
func BusiestThreads[Weight ~int | ~int64](weights map[Thread]Weight, limit int) []ThreadShare {
	var whole Weight
	names, sums := map[Thread]string{}, map[Thread]Weight{}
	for thread, weight := range weights {
		if whole += weight; thread.Name == "" || weight <= 0 {
			continue
		}
		stem := Thread{strings.TrimRight(thread.Name, "0123456789"), thread.Process}
		if names[stem] = thread.Name; sums[stem] > 0 {
			names[stem] = stem.Name + "*"
		}
		sums[stem] += weight
	}
	var busiest []ThreadShare
	for stem, sum := range sums {
		busiest = append(busiest, ThreadShare{Thread{names[stem], stem.Process}, float64(sum) / float64(whole)})
	}
	slices.SortFunc(busiest, func(a, b ThreadShare) int {
		return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Process, b.Process))
	})
	return busiest[:min(len(busiest), limit)]
}
