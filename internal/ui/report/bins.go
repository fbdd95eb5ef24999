package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"phased/internal/analysis/digest"
	"phased/word/profile"
)

// However long the profile, the page's charts are no larger than this.
const (
	heatmapColumns = 600
	heatmapRows    = 20
	matrixSize     = 150
	wordBuckets    = 2048

	samplesInColumn = 25 // fewer would show noise
)

// bins is a sink that sums a profile over equal stretches of time.
type bins struct {
	profile.Discard
	places        digest.Places
	start, length time.Duration
	functions     []map[int]float64
	words         [][wordBuckets]float32
}

func newBins(timeline *digest.Timeline) *bins {
	most := max(1, int(timeline.Detach.Samples/samplesInColumn))
	b := &bins{length: timeline.Length + 1, functions: make([]map[int]float64, min(most, heatmapColumns)), words: make([][wordBuckets]float32, min(most, matrixSize))}
	for i := range b.functions {
		b.functions[i] = map[int]float64{}
	}
	return b
}

func (b *bins) Begin(h profile.Header) {
	b.start = h.Time
	b.places.Reset(h.Methods)
}

func (b *bins) Sample(s *profile.Sample) {
	if s.Kernel {
		return
	}
	bin := func(count int) int {
		return min(count-1, max(0, int(float64(s.Time-b.start)/float64(b.length)*float64(count))))
	}
	b.functions[bin(len(b.functions))][b.places.Running(s).Function()] += cmp.Or(s.Period, 1).Seconds()
	counts := &b.words[bin(len(b.words))]
	for _, w := range s.Words {
		counts[uint32(w)*0x9E3779B1>>16%wordBuckets]++
	}
}

// A heatmapRow is one function's percentage of each stretch.
type heatmapRow struct {
	Function string `json:"function"`
	Percent  []int  `json:"percent"`
}

// heatmap returns the hottest functions, in the order in which they first reach half of their peaks.
func (b *bins) heatmap() []heatmapRow {
	totals := map[int]float64{}
	for _, column := range b.functions {
		sum := 0.0
		for _, used := range slices.Sorted(maps.Values(column)) { // a fixed order rounds alike in every run
			sum += used
		}
		for function := range column {
			column[function] /= sum
			totals[function] += column[function]
		}
	}
	rows := []heatmapRow{}
	for _, function := range digest.Largest(totals, heatmapRows) {
		row := heatmapRow{Function: b.places.Functions[function].Function}
		for _, column := range b.functions {
			row.Percent = append(row.Percent, int(100*column[function]+0.5))
		}
		rows = append(rows, row)
	}
	onset := func(row heatmapRow) int {
		peak := slices.Max(row.Percent)
		return slices.IndexFunc(row.Percent, func(percent int) bool { return 2*percent >= peak })
	}
	slices.SortStableFunc(rows, func(a, b heatmapRow) int { return cmp.Compare(onset(a), onset(b)) })
	return rows
}

// matrix returns the weighted similarity of every two stretches, in percent; -1 where one has no words.
func (b *bins) matrix() [][]int {
	empty := make([]bool, len(b.words))
	for i := range b.words {
		var sum float32
		for _, count := range &b.words[i] {
			sum += count
		}
		for j := range &b.words[i] {
			b.words[i][j] /= max(1, sum)
		}
		empty[i] = sum == 0
	}
	matrix := make([][]int, len(b.words))
	for i := range matrix {
		matrix[i] = make([]int, len(b.words))
		for j := range i + 1 {
			var common float32
			for k, share := range &b.words[i] {
				if share > 0 {
					common += min(share, b.words[j][k])
				}
			}
			if matrix[i][j] = int(100*common + 0.5); empty[i] || empty[j] {
				matrix[i][j] = -1
			}
			matrix[j][i] = matrix[i][j]
		}
	}
	return matrix
}
