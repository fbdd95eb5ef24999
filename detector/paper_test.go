package detector

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/spf13/pflag"
	"pgregory.net/rapid"

	"phased/word"
)

func TestPaperBrackets(t *testing.T) {
	for _, test := range []struct {
		profile string
		config  PaperConfig
		want    string
	}{
		// The paper's examples.
		{"aababbbccbcbddddee", PaperConfig{3, Weighted, 0.6}, "[aab abb] [bcc bcb] ddd dee"},
		{"aababbbccbcbddddee", PaperConfig{3, Weighted, 0.3}, "[aab abb bcc bcb] [ddd dee]"},
		{"abbbbbaaaaabaaaaacaccccc", PaperConfig{6, Unweighted, 0.6}, "[abbbbb aaaaab] [aaaaac accccc]"},
		{"abbbbbaaaaabaaaaacaccccc", PaperConfig{6, Weighted, 0.6}, "abbbbb [aaaaab aaaaac] accccc"},
		{"aaabbbbbbaaaaaaccccccacc", PaperConfig{3, Weighted, 0.6}, "aaa [bbb bbb] [aaa aaa] [ccc ccc acc]"},
		{"aaabbbbbbaaaaaaccccccacc", PaperConfig{6, Weighted, 0.6}, "[aaabbb bbbaaa] [aaaccc cccacc]"},
		{"aaabbbbbbaaaaaaccccccacc", PaperConfig{12, Weighted, 0.6}, "aaabbbbbbaaa aaaccccccacc"},

		{"", PaperConfig{2, Weighted, 0}, ""},
		{"ééééé", PaperConfig{2, Weighted, 1}, "[éé éé] é"},
		{"aaa", PaperConfig{math.MaxInt, Weighted, 0}, "aaa"},
		{"aaabbbbbbbaaaccccccc", PaperConfig{10, Weighted, 0.3}, "[aaabbbbbbb aaaccccccc]"},
		{"abcadeafgahiajk", PaperConfig{3, Weighted, RunningMean}, "[abc ade afg ahi ajk]"},
	} {
		if got, err := Brackets(test.profile, test.config); err != nil || got != test.want {
			t.Errorf("Brackets(%q, %v) = %q, %v; want %q", test.profile, test.config, got, err, test.want)
		}
	}
}

func TestPaperRefusesBadConfig(t *testing.T) {
	for _, c := range []PaperConfig{
		{1, Weighted, 0.5}, {2, 7, 0.5}, {2, Weighted, 1.1}, {2, Weighted, -0.5}, {2, Weighted, Threshold(math.NaN())},
	} {
		if _, err := Brackets("aaaa", c); err == nil {
			t.Errorf("%v was accepted", c)
		}
	}
}

func TestPaperFlags(t *testing.T) {
	for flag, texts := range map[pflag.Value]map[string]string{
		new(Model):     {"Weighted": "weighted", "UNWEIGHTED": "unweighted", "": "", "both": ""},
		new(Threshold): {"0.60": "0.6", "1": "1", "Mean": "mean", "-1": "", "2": "", "NaN": "", "": ""},
	} {
		for text, want := range texts {
			if err := flag.Set(text); (err != nil) != (want == "") || err == nil && flag.String() != want {
				t.Errorf("%s %q gives %v, %v; want %q", flag.Type(), text, flag, err, want)
			}
		}
	}
}

func countsInMap(chunk []word.Word) map[word.Word]int64 {
	counts := make(map[word.Word]int64)
	for _, w := range chunk {
		counts[w]++
	}
	return counts
}

// figure2 returns the similarity of two chunks as a fraction.
func figure2(s1, s2 map[word.Word]int64, c PaperConfig) (numerator, denominator int64) {
	var paired, shared int64
	for w, count := range s2 {
		earlier := s1[w]
		paired += min(earlier, count)
		shared += min(earlier, 1)
	}
	if c.Model == Weighted {
		return paired, int64(c.ChunkSize)
	}
	return shared, int64(len(s2))
}

// figure1 is the paper's algorithm in exact arithmetic.
func figure1(profile []word.Word, c PaperConfig) (decisions []Decision, phases []Span) {
	size, inPhase, start, sum := c.ChunkSize, false, 0, new(big.Rat)
	seen := 2 * size
	for ; seen <= len(profile); seen += size {
		s1, s2 := profile[seen-2*size:seen-size], profile[seen-size:seen]
		similarity := big.NewRat(figure2(countsInMap(s1), countsInMap(s2), c))
		sum.Add(sum, similarity)
		threshold, fixed := new(big.Rat).SetString(c.Threshold.String())
		if !fixed {
			threshold = new(big.Rat).Quo(sum, big.NewRat(int64(len(decisions)+1), 1))
		}
		was := inPhase
		if similar := similarity.Cmp(threshold) >= 0; similar && !inPhase {
			inPhase, start = true, seen-2*size
		} else if !similar && inPhase {
			inPhase, phases = false, append(phases, Span{int64(start), int64(seen - size)})
		}
		value, _ := similarity.Float64()
		decisions = append(decisions, Decision{int64(seen), value, inPhase, inPhase != was})
	}
	if inPhase {
		phases = append(phases, Span{int64(start), int64(seen - size)})
	}
	return decisions, phases
}

func TestPaperAgreesWithTheFigures(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := PaperConfig{
			ChunkSize: rapid.OneOf(rapid.IntRange(2, 12), rapid.IntRange(2, 1500)).Draw(t, "chunk size"),
			Model:     rapid.SampledFrom([]Model{Weighted, Unweighted}).Draw(t, "model"),
			Threshold: rapid.SampledFrom([]Threshold{RunningMean, 0, 0.1, 0.3, 0.5, 0.6, 0.7, 1}).Draw(t, "threshold"),
		}
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		alphabet := rapid.SampledFrom([]int{1, 3, 10, 400, 5000}).Draw(t, "alphabet")
		profile := make([]word.Word, random.IntN(30*c.ChunkSize))
		for i := range profile {
			profile[i] = word.Word(random.IntN(alphabet))
		}

		paper, err := NewPaper(c)
		if err != nil {
			t.Fatal(err)
		}
		var decisions []Decision
		for rest := profile; len(rest) > 0; {
			n := min(len(rest), rapid.IntRange(0, 3*c.ChunkSize).Draw(t, "cut"))
			paper.Write(rest[:n], func(d Decision) { decisions = append(decisions, d) })
			rest = rest[n:]
		}
		wantDecisions, wantPhases := figure1(profile, c)
		if !slices.Equal(decisions, wantDecisions) {
			t.Fatalf("decisions %v, want %v", decisions, wantDecisions)
		}
		if phases, err := Phases(profile, c); err != nil || !slices.Equal(phases, wantPhases) {
			t.Fatalf("phases %v, %v; want %v", phases, err, wantPhases)
		}
	})
}

func TestPaperForgetsOldWords(t *testing.T) {
	paper, err := NewPaper(PaperConfig{ChunkSize: 16})
	if err != nil {
		t.Fatal(err)
	}
	for w := range word.Word(100_000) {
		paper.Write([]word.Word{w}, func(Decision) {})
	}
	if got := len(paper.counts.slots); got != minWordSlots {
		t.Errorf("%d slots for chunks of 16 words", got)
	}
}

// BenchmarkPaper compares the detector with a map for each chunk, on a profile of eight phases with
// 2,000 words each, a few of them hot.
func BenchmarkPaper(b *testing.B) {
	profile := make([]word.Word, 1<<22)
	ranks := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.2, 4, 1999)
	for i := range profile {
		rank := uint16(ranks.Uint64())
		profile[i] = word.New(uint16(i>>19)*100+rank/20, rank%20*13, rank%3 == 0)
	}
	for _, size := range []int{100, 10_000, 1_000_000} {
		c := PaperConfig{size, Weighted, 0.6}
		run := func(name string, pass func(*testing.B)) {
			b.Run(fmt.Sprintf("%s/%d", name, size), func(b *testing.B) {
				for b.Loop() {
					pass(b)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(profile)), "ns/word")
			})
		}
		run("paper", func(b *testing.B) {
			if _, err := Phases(profile, c); err != nil {
				b.Fatal(err)
			}
		})
		run("maps", func(*testing.B) {
			var s1 map[word.Word]int64
			for chunk := range slices.Chunk(profile, size) {
				s2 := countsInMap(chunk)
				figure2(s1, s2, c)
				s1 = s2
			}
		})
	}
}
