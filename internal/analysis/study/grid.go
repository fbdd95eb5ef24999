// Package study repeats, on any profile, the study of parameters in section 5 of "The Phase Shift
// Detection Problem is Non-Monotonic". docs/study.md gives the definitions.
package study

import (
	"errors"
	"fmt"
	"slices"
)

// A Grid is the settings to try.
type Grid struct {
	Intervals  int   // how many chunks of the largest size the profile makes
	Sizes      int   // how many chunk sizes, each half the one before
	ChunkSizes []int // if set, these replace Intervals and Sizes
	Thresholds []float64
}

// PaperGrid returns the paper's grid.
func PaperGrid() Grid {
	return Grid{Intervals: 30, Sizes: 7, Thresholds: []float64{0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1}}
}

const (
	maxSizes      = 16
	maxThresholds = 101
	maxIntervals  = 1 << 17 // of the smallest size
)

// Validate returns what is wrong with the grid, whatever the profile.
func (g Grid) Validate() error {
	switch {
	case g.Intervals < 2 || g.Intervals > maxIntervals:
		return fmt.Errorf("give from 2 to %d intervals", maxIntervals)
	case g.Sizes < 1 || max(g.Sizes, len(g.ChunkSizes)) > maxSizes:
		return fmt.Errorf("give from 1 to %d chunk sizes", maxSizes)
	case slices.ContainsFunc(g.ChunkSizes, func(size int) bool { return size < 2 }):
		return errors.New("a chunk must have at least 2 words")
	case len(g.Thresholds) > maxThresholds || slices.ContainsFunc(g.Thresholds, func(t float64) bool { return !(t >= 0 && t <= 1) }):
		return fmt.Errorf("give at most %d thresholds, each from 0 to 1", maxThresholds)
	}
	return nil
}

// ChunkSizesFor returns the chunk sizes for a profile, largest first. A short profile gets fewer.
func (g Grid) ChunkSizesFor(words int64) ([]int, error) {
	sizes := slices.Compact(slices.Sorted(slices.Values(g.ChunkSizes)))
	slices.Reverse(sizes)
	if len(sizes) == 0 {
		// The largest is a multiple of 2^count, so that the smallest is still even.
		largest, count := int(words/int64(g.Intervals)), g.Sizes
		for count > 0 && largest>>count == 0 {
			count--
		}
		for i := range count {
			sizes = append(sizes, largest>>count<<(count-i))
		}
	}
	switch {
	case len(sizes) == 0:
		return nil, fmt.Errorf("%d words are too few for %d chunks of 2: record for longer, or lower --intervals", words, g.Intervals)
	case words/int64(sizes[0]) < 2:
		return nil, fmt.Errorf("%d words are too few for two chunks of %d: give smaller chunk sizes", words, sizes[0])
	case words/int64(sizes[len(sizes)-1]) > maxIntervals:
		return nil, fmt.Errorf("chunks of %d would make more than %d intervals: give fewer or larger sizes", sizes[len(sizes)-1], maxIntervals)
	}
	return sizes, nil
}
