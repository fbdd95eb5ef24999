package study

import (
	"strings"
	"sync"
	"time"

	"phased/detector"
	"phased/word"
	"phased/word/profile"
)

// A Study is the result of a sweep. Wherever it has a list by chunk size, the largest comes first.
type Study struct {
	Words      int64     `json:"words"`
	ChunkSizes []int     `json:"chunk_sizes"`
	Weighted   Model     `json:"weighted"`
	Unweighted Model     `json:"unweighted"`
	Agreement  []float64 `json:"model_correlation"` // between the models, by chunk size
	Consensus  Consensus `json:"consensus"`
}

// A Model holds the results for one model of similarity.
type Model struct {
	Series []Series `json:"series"`
	// Adjacent is the phase correlation of each chunk size with the next smaller.
	Adjacent []float64 `json:"adjacent_correlation"`
	// Changes is the share of points at which the decision changes 0, 1, 2... times from the largest
	// chunk size to the smallest. The first two make up Monotonic.
	Changes   []float64 `json:"changes"`
	Monotonic float64   `json:"monotonic"`
}

// A Series is one model at one chunk size.
type Series struct {
	ChunkSize   int       `json:"chunk_size"`
	Similarity  []float64 `json:"similarity"`
	AtMean      Strip     `json:"at_mean"` // its threshold is the mean similarity
	ByThreshold []Strip   `json:"by_threshold"`
}

// A Strip is the decisions at one threshold: P for in a phase, T for in transition.
type Strip struct {
	Threshold float64 `json:"threshold"`
	Decisions string  `json:"decisions"`
	Phases    int     `json:"phases"`
}

// A Sweep is a sink that tries a grid of settings on a profile whose length is known.
type Sweep struct {
	profile.Discard
	start  time.Duration
	grid   Grid
	sizes  []int
	scales *detector.MultiScale
	words  int64
	times  []time.Duration // at the start of each smallest chunk

	// One batch of words is filled while another goroutine counts the one before.
	batch, counted []word.Word
	counting       sync.WaitGroup
}

// batchWords is large, since on a busy machine each handing over waits for a CPU.
const batchWords = 1 << 18

// NewSweep returns a sweep for a profile with the given number of words.
func NewSweep(grid Grid, words int64) (*Sweep, error) {
	sizes, err := grid.ChunkSizesFor(words)
	if err != nil {
		return nil, err
	}
	scales, err := detector.NewMultiScale(sizes)
	return &Sweep{grid: grid, sizes: sizes, scales: scales}, err
}

func (s *Sweep) smallest() int64 { return int64(s.sizes[len(s.sizes)-1]) }

// Begin takes the header.
func (s *Sweep) Begin(h profile.Header) { s.start = h.Time }

// Sample takes a sample's words.
func (s *Sweep) Sample(sample *profile.Sample) { s.Write(sample.Time-s.start, sample.Words) }

// Write takes the next words, and their time since the start of the profile.
func (s *Sweep) Write(at time.Duration, words []word.Word) {
	if s.batch = append(s.batch, words...); len(s.batch) >= batchWords {
		s.countBatch()
	}
	for s.words += int64(len(words)); int64(len(s.times))*s.smallest() < s.words; {
		s.times = append(s.times, at)
	}
}

func (s *Sweep) countBatch() {
	s.counting.Wait()
	s.batch, s.counted = s.counted[:0], s.batch
	s.counting.Go(func() { s.scales.Write(s.counted) })
}

// Study returns the results.
func (s *Sweep) Study() *Study {
	s.countBatch()
	s.counting.Wait()
	study := &Study{Words: s.words, ChunkSizes: s.sizes, Weighted: s.model(detector.Weighted), Unweighted: s.model(detector.Unweighted)}
	for i := range s.sizes {
		study.Agreement = append(study.Agreement, correlation(&study.Weighted.Series[i], &study.Unweighted.Series[i]))
	}
	study.Consensus = s.consensus(study)
	return study
}

func (s *Sweep) model(model detector.Model) Model {
	m := Model{Adjacent: []float64{}}
	for i, size := range s.sizes {
		series := Series{ChunkSize: size, Similarity: s.scales.Similarities(size, model)}
		sum := 0.0
		for _, similarity := range series.Similarity {
			sum += similarity
		}
		series.AtMean = decide(series.Similarity, sum/float64(len(series.Similarity)))
		for _, threshold := range s.grid.Thresholds {
			series.ByThreshold = append(series.ByThreshold, decide(series.Similarity, threshold))
		}
		if m.Series = append(m.Series, series); i > 0 {
			m.Adjacent = append(m.Adjacent, correlation(&m.Series[i-1], &m.Series[i]))
		}
	}
	m.Changes = changes(m.Series)
	for _, share := range m.Changes[:min(2, len(m.Changes))] {
		m.Monotonic += share
	}
	return m
}

func decide(similarities []float64, threshold float64) Strip {
	decisions := make([]byte, len(similarities))
	for i, similarity := range similarities {
		if decisions[i] = 'T'; detector.Reaches(similarity, threshold) {
			decisions[i] = 'P'
		}
	}
	return Strip{threshold, string(decisions), strings.Count("T"+string(decisions), "TP")}
}

// point returns the position of a series' decision: the end of its second chunk.
func (s *Series) point(i int) int64 { return int64(i+2) * int64(s.ChunkSize) }

// at returns the latest decision, at the mean threshold, that lies at or before a position.
func (s *Series) at(position int64) (decision byte, ok bool) {
	i := position/int64(s.ChunkSize) - 2
	if i < 0 {
		return 0, false
	}
	return s.AtMean.Decisions[i], true
}

// correlation returns the share of the finer series' points at which the two agree.
func correlation(coarse, fine *Series) float64 {
	agreed, points := 0.0, 0.0
	for i := range fine.Similarity {
		if decision, ok := coarse.at(fine.point(i)); ok {
			if points++; decision == fine.AtMean.Decisions[i] {
				agreed++
			}
		}
	}
	return agreed / max(1, points)
}

func changes(all []Series) []float64 {
	shares, points := make([]float64, len(all)), 0.0
	finest := &all[len(all)-1]
	column := make([]byte, len(all))
	for i := range finest.Similarity {
		if _, begun := all[0].at(finest.point(i)); !begun {
			continue
		}
		for size := range all {
			column[size], _ = all[size].at(finest.point(i))
		}
		shares[countChanges(string(column))]++
		points++
	}
	for i := range shares {
		shares[i] /= max(1, points)
	}
	return shares
}

func countChanges(decisions string) int {
	return strings.Count(decisions, "PT") + strings.Count(decisions, "TP")
}
