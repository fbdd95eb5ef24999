package trace

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"phased/word"
	"phased/word/profile"
)

// A transcript is a sink that writes a line for all that it is given, with words by their methods.
type transcript struct {
	methods *word.Table
	lines   []string
}

func (t *transcript) note(values ...any) { t.lines = append(t.lines, fmt.Sprintln(values...)) }

func (t *transcript) Begin(h profile.Header) {
	t.methods, h.Methods, h.Epoch = h.Methods, nil, h.Epoch.UTC()
	t.note("begin", h)
}

func (t *transcript) Waits(*profile.Waits) {}

func (t *transcript) Sample(s *profile.Sample) {
	var methods []word.Method
	for _, w := range s.Words {
		methods = append(methods, t.methods.Method(w.Method()))
	}
	for _, number := range s.Frames {
		methods = append(methods, t.methods.Method(number))
	}
	plain := *s
	plain.StackID = 0
	t.note("sample", plain, methods)
}

func (t *transcript) Usage(u profile.Usage) { t.note("usage", u.Time, u.Epoch.UTC(), u.CPU, u.Detail) }
func (t *transcript) Event(text []byte)     { t.note("event", string(text)) }
func (t *transcript) Gap(g profile.Gap)     { t.note("gap", g) }
func (t *transcript) End(s profile.Summary) { t.note("end", s) }

// perform gives a sink a made-up profile with every kind of record.
func perform(sink profile.Sink, seed uint64, samples int) {
	random, methods := rand.New(rand.NewPCG(seed, 0)), new(word.Table)
	place := func() word.Word {
		n := random.IntN(40)
		m := word.Method{Function: fmt.Sprint("f\xff\n", n), Object: "o", Path: "/o", BuildID: "ab", Start: uint64(n) << 40, Part: n % 2}
		return word.New(methods.Number(m), uint16(random.IntN(8)*4000), false)
	}
	now, epoch := time.Hour, time.Unix(1e9, 5)
	sink.Begin(profile.Header{Time: now, Epoch: epoch, Target: "t\xfe", PID: 7, Pod: "p", Source: profile.Lookahead, Transport: "bpf", Methods: methods})
	for i := range samples {
		now += time.Duration(random.IntN(2000)) * profile.Resolution
		s := profile.Sample{Time: now, Period: time.Duration(1000 + i/50)}
		switch random.IntN(12) {
		case 0:
			s.Kernel = true
		case 1:
			s.At, s.Words = place(), []word.Word{place()}
		case 2:
			epoch = epoch.Add(time.Duration(random.IntN(2)) * time.Minute)
			sink.Usage(profile.Usage{Time: now, Epoch: epoch, CPU: now / 2 / profile.Resolution * profile.Resolution})
			sink.Usage(profile.Usage{Time: now, Epoch: epoch, CPU: now, Detail: &profile.Detail{User: now, Kernel: 1, Faults: 2, Switches: 3, Instructions: 4, Cycles: 5}})
			sink.Gap(profile.Gap{Time: now, Lost: 9, Reason: "ring full"})
			continue
		default:
			s.At, s.Directed = place(), true
			for len(s.Words) < 3 {
				step := profile.Step{From: place().WithTaken(random.IntN(2) == 0), To: place(), Kind: word.Kind(1 + random.IntN(4))}
				if s.Path = append(s.Path, step); step.Kind.IsWord() {
					s.Words = append(s.Words, step.From)
				}
			}
		}
		sink.Sample(&s)
	}
	sink.End(profile.Summary{Time: now, Reason: "exited", Samples: 5, BranchEntries: 6, Overhead: 0.01, Blacklist: []profile.Blacklisted{{At: place(), Reason: "no outcome"}}})
}

func write(t testing.TB, seed uint64, samples int) (file []byte, want []string) {
	var out bytes.Buffer
	var heard transcript
	w := NewWriter(&out, Context{Settings: []byte(`{"a":1}`)}, func(err error) { t.Fatal(err) })
	w.clock = func() time.Time { return time.UnixMilli(int64(10 * len(heard.lines))) }
	perform(withStacks(profile.Tee{&heard, w}, seed), seed, samples)
	return out.Bytes(), heard.lines
}

func read(file []byte) (lines []string, warnings []error, err error) {
	var heard transcript
	err = Read(bytes.NewReader(file), func(Context) (profile.Sink, error) { return &heard, nil }, func(err error) { warnings = append(warnings, err) })
	return heard.lines, warnings, err
}

func expect(t *testing.T, file []byte, want []string) {
	t.Helper()
	got, warnings, err := read(file)
	if err != nil || warnings != nil || len(got) != len(want) {
		t.Fatalf("got %d records of %d, %v, %v", len(got), len(want), warnings, err)
	}
	for i := range got {
		if got[i] != want[i] {
			t.Fatalf("record %d is\n%swant\n%s", i, got[i], want[i])
		}
	}
}

func TestRoundTrip(t *testing.T) {
	for seed := range uint64(5) {
		file, want := write(t, seed, 8000*int(seed)/4)
		expect(t, file, want)
	}
}

// The file was written by the first release, and must open whole for ever.
func TestVersion1StillOpens(t *testing.T) {
	file, err := os.ReadFile("testdata/version1.trace")
	if err != nil {
		t.Fatal(err)
	}
	var want transcript
	perform(&want, 1, 200)
	expect(t, file, want.lines)
}

func TestReusedMethodNumberIsNamedAgain(t *testing.T) {
	var out bytes.Buffer
	var want transcript
	var methods word.Table
	sink := profile.Tee{&want, NewWriter(&out, Context{}, nil)}
	sink.Begin(profile.Header{Epoch: time.Unix(1, 0), Methods: &methods})
	for _, name := range []string{"old", "new"} {
		methods.Define(0, word.Method{Function: name})
		sink.Sample(&profile.Sample{Words: []word.Word{0}})
	}
	sink.End(profile.Summary{})
	expect(t, out.Bytes(), want.lines)
}

func TestCutFileGivesAllWholeFrames(t *testing.T) {
	file, want := write(t, 1, 1000)
	longest := 0
	for size := 0; size < len(file); size += 1 + size/30 {
		got, warnings, err := read(file[:size])
		if err != nil {
			if size > 300 {
				t.Fatalf("%d bytes: %v", size, err)
			}
			continue
		}
		kept := len(got) - 1
		if len(warnings) != 1 || !slices.Equal(got[:kept], want[:kept]) || !strings.Contains(got[kept], "truncated") || kept < longest {
			t.Fatalf("%d bytes give %d records and %v", size, kept, warnings)
		}
		longest = kept
	}
	if longest < len(want)*8/10 {
		t.Errorf("at most %d records of %d were kept", longest, len(want))
	}
}

func TestDamageLosesOneFrame(t *testing.T) {
	file, want := write(t, 2, 1000)
	for at := len(Magic) + 1; at < len(file)*8/10; at += 1 + at/10 {
		damaged := slices.Clone(file)
		damaged[at] ^= 0x10
		got, warnings, err := read(damaged)
		if err != nil || len(warnings) != 1 || len(got) < len(want)-150 || got[len(got)-1] != want[len(want)-1] {
			t.Fatalf("damage at %d gives %d records of %d, %v, %v", at, len(got), len(want), warnings, err)
		}
		for _, line := range got[1:] {
			if !strings.Contains(line, "damaged trace") && !slices.Contains(want, line) {
				t.Fatalf("damage at %d invents %s", at, line)
			}
		}
	}
}

// Checking each of them would mean reading 16 TiB.
func TestFalseFramesTakeLinearTime(t *testing.T) {
	file, want := write(t, 1, 20)
	first := bytes.Index(file, []byte(frameMark))
	claim := order.AppendUint64([]byte(frameMark), maxFrame)
	got, warnings, err := read(slices.Concat(file[:first], bytes.Repeat(claim, 1<<20), make([]byte, maxFrame), file[first:]))
	if err != nil || len(warnings) != 1 || got[len(got)-1] != want[len(want)-1] {
		t.Errorf("got %d records of %d, %v, %v", len(got), len(want), warnings, err)
	}
}

type fullDisk struct{ room int }

func (d *fullDisk) Write(p []byte) (int, error) {
	if d.room -= len(p); d.room < 0 {
		return 0, errors.New("no space")
	}
	return len(p), nil
}

func TestFailureIsReportedOnce(t *testing.T) {
	failures := 0
	perform(NewWriter(&fullDisk{2000}, Context{}, func(error) { failures++ }), 1, 1000)
	if failures != 1 {
		t.Errorf("%d failures", failures)
	}
}

func TestNewerVersionIsNamed(t *testing.T) {
	if _, _, err := read([]byte(Magic + "\x07")); err == nil || !strings.Contains(err.Error(), "version 7") {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	file, _ := write(f, 1, 20)
	f.Add(file)
	f.Fuzz(func(t *testing.T, file []byte) { checkEnds(t, file) })
}

// FuzzColumns gets past the checksum, which stops nearly all of FuzzRead's inputs.
func FuzzColumns(f *testing.F) {
	f.Add([]byte{tagDirected, tagMethod, 0, 0, 0, 0, 0, 0, 0, tagUsage}, []byte{2, 2, 2}, []byte{2, 0}, []byte{0}, []byte{0, 6, 2, 2}, []byte{}, []byte{})
	f.Add([]byte{tagRoot, 4, 0, 1, 0, 0, tagKernel, tagEvent, 2, '{', '}', 40, 1, 0}, []byte{2}, []byte{}, []byte{}, []byte{}, []byte{2}, []byte{2, 1, 7, 2, 1, 8})
	w := NewWriter(nil, Context{}, nil)
	f.Fuzz(func(t *testing.T, tape, times, steps, places, definitions, stacks, nodes []byte) {
		out := bytes.NewBuffer(append([]byte(Magic), version))
		w.w, w.column = out, [columns][]byte{tape, times, steps, places, definitions, stacks, nodes}
		w.Flush()
		checkEnds(t, out.Bytes())
	})
}

func checkEnds(t *testing.T, file []byte) {
	if got, _, err := read(file); err == nil && (!strings.HasPrefix(got[0], "begin") || !strings.HasPrefix(got[len(got)-1], "end")) {
		t.Errorf("the profile is %q", got)
	}
}
