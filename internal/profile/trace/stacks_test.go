package trace

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"phased/word"
	"phased/word/profile"
)

// A stacker adds made-up stacks, threads and events to a profile.
type stacker struct {
	profile.Tee
	random  *rand.Rand
	methods *word.Table
}

func withStacks(sinks profile.Tee, seed uint64) *stacker {
	return &stacker{Tee: sinks, random: rand.New(rand.NewPCG(seed, 1))}
}

func (s *stacker) Begin(h profile.Header) {
	s.methods = h.Methods
	s.Tee.Begin(h)
}

func (s *stacker) Sample(sample *profile.Sample) {
	for range s.random.IntN(6) {
		sample.Frames = append(sample.Frames, s.methods.Number(word.Method{Function: fmt.Sprint("g;", s.random.IntN(4)), Object: "[kernel]"}))
	}
	sample.StackEnd = profile.StackEnd(s.random.IntN(4))
	sample.Thread = []profile.Thread{{}, {Name: "a\xff", Process: "p"}, {Name: "b", Process: "p"}}[s.random.IntN(3)]
	s.Tee.Sample(sample)
	if s.random.IntN(20) == 0 {
		for _, sink := range s.Tee {
			profile.SendEvent(sink, fmt.Appendf(nil, `{"at":%d}`, sample.Time))
		}
	}
}

// The file was written by the first release with version 2, and must open whole for ever.
func TestVersion2StillOpens(t *testing.T) {
	file, err := os.ReadFile("testdata/version2.trace")
	if err != nil {
		t.Fatal(err)
	}
	_, want := write(t, 1, 200)
	expect(t, file, want)
}

func TestUnknownRecordsAndColumnsAreSkipped(t *testing.T) {
	var out bytes.Buffer
	var want transcript
	w := NewWriter(withExtraColumn{&out}, Context{}, nil)
	perform(withStacks(profile.Tee{&want, w, unknownRecords{w: w}}, 1), 1, 100)
	expect(t, out.Bytes(), want.lines)
}

type unknownRecords struct {
	profile.Discard
	w *Writer
}

func (u unknownRecords) Sample(*profile.Sample) { u.w.sized(99, []byte{tagSummary, tagKernel}) }

// withExtraColumn relies on each write ending with one whole frame.
type withExtraColumn struct{ *bytes.Buffer }

func (w withExtraColumn) Write(p []byte) (int, error) {
	start := bytes.Index(p, []byte(frameMark)) + len(frameMark)
	body := appendText(slices.Clone(p[start+8:]), "a later column")
	head, _ := binary.Append(slices.Clone(p[:start]), order, []uint32{uint32(len(body)), crc32.Checksum(body, castagnoli)})
	return w.Buffer.Write(append(head, body...))
}

// A stackCheck expects the stacks of distinctStack, in order.
type stackCheck struct {
	profile.Discard
	t    *testing.T
	seen int
}

func distinctStack(i, depth int) []uint16 { return slices.Repeat([]uint16{uint16(i)}, depth) }

func (c *stackCheck) Sample(s *profile.Sample) {
	if !slices.Equal(s.Frames, distinctStack(c.seen, maxDepth)) || s.StackEnd != profile.TooDeep {
		c.t.Fatalf("stack %d has %d frames and end %d", c.seen, len(s.Frames), s.StackEnd)
	}
	c.seen++
}

func TestStacksBeyondTheBoundsAreCutShortAndStartAGeneration(t *testing.T) {
	const samples = maxNodes/maxDepth + 2
	var out bytes.Buffer
	w := NewWriter(&out, Context{}, nil)
	w.Begin(profile.Header{Epoch: time.Unix(1, 0), Methods: new(word.Table)})
	for i := range samples {
		w.Sample(&profile.Sample{Kernel: true, Frames: distinctStack(i, maxDepth+1), StackEnd: profile.Whole})
	}
	w.End(profile.Summary{})
	check := &stackCheck{t: t}
	err := Read(&out, func(Context) (profile.Sink, error) { return check, nil }, func(err error) { t.Error(err) })
	if err != nil || check.seen != samples || w.generation != 1 {
		t.Errorf("%d samples in generation %d, %v", check.seen, w.generation, err)
	}
}

// An idSink keeps the innermost function of each sample, by its stack's id.
type idSink struct {
	profile.Discard
	methods   *word.Table
	functions map[uint64]string
}

func (s *idSink) Begin(h profile.Header) { s.methods = h.Methods }

func (s *idSink) Sample(sample *profile.Sample) {
	s.functions[sample.StackID] += s.methods.Method(sample.Frames[0]).Function
}

func TestAStackHasOneIDUntilAMethodsNumberIsReused(t *testing.T) {
	var out bytes.Buffer
	w, methods := NewWriter(&out, Context{}, nil), new(word.Table)
	w.Begin(profile.Header{Epoch: time.Unix(1, 0), Methods: methods})
	for _, function := range []string{"a", "a", "a", "b", "b"} {
		methods.Define(7, word.Method{Function: function})
		w.Sample(&profile.Sample{Kernel: true, Frames: []uint16{7}})
		w.Flush()
	}
	w.End(profile.Summary{})
	sink := &idSink{functions: map[uint64]string{}}
	err := Read(&out, func(Context) (profile.Sink, error) { return sink, nil }, func(err error) { t.Error(err) })
	if got := slices.Sorted(maps.Values(sink.functions)); err != nil || !slices.Equal(got, []string{"aaa", "bb"}) {
		t.Errorf("got %v, %v", sink.functions, err)
	}
}

// A satisfiedSink wants one sample.
type satisfiedSink struct {
	profile.Discard
	samples int
}

func (s *satisfiedSink) Sample(*profile.Sample) { s.samples++ }
func (s *satisfiedSink) Satisfied() bool        { return s.samples > 0 }

func TestReadingStopsAtTheFrameThatSatisfiesTheSink(t *testing.T) {
	var out bytes.Buffer
	w := NewWriter(&out, Context{}, nil)
	w.Begin(profile.Header{Epoch: time.Unix(1, 0), Methods: new(word.Table)})
	for range 3 {
		w.Sample(&profile.Sample{Kernel: true})
		w.Flush()
	}
	sink := new(satisfiedSink)
	err := Read(&out, func(Context) (profile.Sink, error) { return sink, nil }, func(err error) { t.Error(err) })
	if err != nil || sink.samples != 1 {
		t.Errorf("got %d samples, %v", sink.samples, err)
	}
}
