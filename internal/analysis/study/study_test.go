package study

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"phased/word"
)

func sweep(t rapid.TB, grid Grid, profile []word.Word, piece int) *Study {
	s, err := NewSweep(grid, int64(len(profile)))
	if err != nil {
		t.Fatal(err)
	}
	for words := range slices.Chunk(profile, piece) {
		s.Write(0, words)
	}
	return s.Study()
}

// plainSimilarities is figure 2 of the paper, with a map for each chunk.
func plainSimilarities(profile []word.Word, size int, weighted bool) (all []float64) {
	var earlier map[word.Word]int
	for ; len(profile) >= size; profile = profile[size:] {
		later := map[word.Word]int{}
		for _, w := range profile[:size] {
			later[w]++
		}
		common, of := 0, size
		for w, count := range later {
			if !weighted {
				count, of = 1, len(later)
			}
			common += min(count, earlier[w])
		}
		if earlier != nil {
			all = append(all, float64(common)/float64(of))
		}
		earlier = later
	}
	return all
}

// plainDecisions returns, for each length of the profile, the decision in force there, or 0.
func plainDecisions(profile []word.Word, size int, weighted bool) []byte {
	similarities, mean := plainSimilarities(profile, size, weighted), 0.0
	for _, similarity := range similarities {
		mean += similarity / float64(len(similarities))
	}
	inForce := make([]byte, len(profile)+1)
	for i, similarity := range similarities {
		for at := (i + 2) * size; at < len(inForce); at++ {
			if inForce[at] = 'T'; similarity >= mean-1e-12 {
				inForce[at] = 'P'
			}
		}
	}
	return inForce
}

// plainShare returns the share of a size's points, from the first that coarse has, where holds does.
func plainShare(coarse []byte, size int, holds func(at int) bool) float64 {
	held, points := 0.0, 0.0
	for at := 2 * size; at < len(coarse); at += size {
		if coarse[at] == 0 {
			continue
		}
		if points++; holds(at) {
			held++
		}
	}
	return held / max(1, points)
}

func randomProfile(t *rapid.T) (profile []word.Word) {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	for length := rapid.IntRange(200, 6000).Draw(t, "length"); len(profile) < length; {
		first, kinds := random.IntN(30), 1+random.IntN(20)
		for range 1 + random.IntN(700) {
			profile = append(profile, word.Word(first+random.IntN(kinds)))
		}
	}
	return profile
}

func TestEqualsAPlainTranscription(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		profile, grid := randomProfile(t), PaperGrid()
		grid.ChunkSizes = rapid.SliceOfN(rapid.IntRange(2, 100), 0, 4).Draw(t, "sizes")
		study := sweep(t, grid, profile, rapid.IntRange(1, 999).Draw(t, "piece"))
		same := func(what string, got, want float64) {
			if math.Abs(got-want) > 1e-9 {
				t.Fatalf("%s is %v, want %v", what, got, want)
			}
		}
		var decisions [2][][]byte
		for m, model := range []Model{study.Weighted, study.Unweighted} {
			for i, size := range study.ChunkSizes {
				if !slices.Equal(model.Series[i].Similarity, plainSimilarities(profile, size, m == 0)) {
					t.Fatalf("the similarities of model %d differ at size %d", m, size)
				}
				decisions[m] = append(decisions[m], plainDecisions(profile, size, m == 0))
				agree := func(a, b []byte) float64 { return plainShare(a, size, func(at int) bool { return a[at] == b[at] }) }
				if i > 0 {
					same("the correlation of sizes", model.Adjacent[i-1], agree(decisions[m][i-1], decisions[m][i]))
				}
				if m == 1 {
					same("the correlation of models", study.Agreement[i], agree(decisions[0][i], decisions[1][i]))
				}
			}
			for want, got := range model.Changes {
				same("a share of changes", got, plainShare(decisions[m][0], slices.Min(study.ChunkSizes), func(at int) bool {
					changes := 0
					for i := 1; i < len(decisions[m]); i++ {
						if decisions[m][i][at] != decisions[m][i-1][at] {
							changes++
						}
					}
					return changes == want
				}))
			}
		}
	})
}

func TestThresholdIsMonotonic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		grid := PaperGrid()
		grid.Thresholds = slices.Sorted(slices.Values(rapid.SliceOfN(rapid.Float64Range(0, 1), 2, 6).Draw(t, "thresholds")))
		study := sweep(t, grid, randomProfile(t), 100)
		for _, series := range append(study.Weighted.Series, study.Unweighted.Series...) {
			for i, higher := range series.ByThreshold[1:] {
				for at, lower := range series.ByThreshold[i].Decisions {
					if lower == 'T' && higher.Decisions[at] == 'P' {
						t.Fatalf("a higher threshold made a phase at %d", at)
					}
				}
			}
		}
	})
}

func TestThePapersTableOfChanges(t *testing.T) {
	for decisions, want := range map[string]int{"PPPP": 0, "PPPT": 1, "PPTT": 1, "PPTP": 2} {
		if got := countChanges(decisions); got != want {
			t.Errorf("%s changes %d times, want %d", decisions, got, want)
		}
	}
}

func TestChunkSizes(t *testing.T) {
	for words, want := range map[int64][]int{
		15_823_000: {527360, 263680, 131840, 65920, 32960, 16480, 8240},
		3840:       {128, 64, 32, 16, 8, 4, 2}, 1000: {32, 16, 8, 4, 2}, 60: {2}, 59: nil,
	} {
		if got, err := PaperGrid().ChunkSizesFor(words); !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%d words give %v, %v", words, got, err)
		}
	}
}

// phases returns a profile with a skewed choice of 2,000 words of its own in each phase.
func phases(lengths ...int) (profile []word.Word) {
	random := rand.New(rand.NewPCG(1, 2))
	for phase, length := range lengths {
		for range length {
			profile = append(profile, word.Word(phase<<16+min(int(random.ExpFloat64()*100), 2000)))
		}
	}
	return profile
}

func TestConsensus(t *testing.T) {
	study := sweep(t, PaperGrid(), phases(700_000, 90_001, 1_300_000, 400_000), 1000)
	got, smallest := study.Consensus, int64(slices.Min(study.ChunkSizes))
	if len(got.Boundaries) != 3 || got.Nearest[0].Score < 0.95 || !strings.HasPrefix(got.Nearest[0].Flags, "--detector paper --chunk-size") {
		t.Fatalf("got %+v and %+v", got.Boundaries, got.Nearest)
	}
	for i, want := range []int64{700_000, 790_001, 2_090_001} {
		if b := got.Boundaries[i]; max(b.Word-want, want-b.Word) > 2*smallest || b.Confidence < 0.6 {
			t.Errorf("the boundary at %d is %+v", want, b)
		}
	}
	if steady := sweep(t, PaperGrid(), phases(2_000_000), 1000).Consensus.Boundaries; len(steady) > 0 {
		t.Errorf("a steady profile has %+v", steady)
	}
}

// BenchmarkSweep takes the length of the paper's longest profile.
func BenchmarkSweep(b *testing.B) {
	profile := phases(slices.Repeat([]int{133e6 / 5}, 5)...)
	sizes, _ := PaperGrid().ChunkSizesFor(int64(len(profile)))
	b.Run("multiscale", func(b *testing.B) {
		for b.Loop() {
			sweep(b, PaperGrid(), profile, 1000)
		}
	})
	b.Run("maps", func(b *testing.B) {
		for b.Loop() {
			for _, size := range sizes {
				plainSimilarities(profile, size, true)
				plainSimilarities(profile, size, false)
			}
		}
	})
}
