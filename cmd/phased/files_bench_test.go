package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"go/build"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"phased/internal/profile/trace"
	"phased/internal/session"
	"phased/test/needs"
	"phased/word"
	"phased/word/profile"
)

// timeCommand reports a command's time, its CPU time and its peak memory.
func timeCommand(b *testing.B, name string, command func() *exec.Cmd) {
	b.Run(name, func(b *testing.B) {
		var peak int64
		var cpu time.Duration
		// A child's peak starts from this process's own, so that is reset.
		debug.FreeOSMemory()
		check(b, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
		for b.Loop() {
			cmd, complaint := command(), new(strings.Builder)
			if cmd.Stderr = complaint; cmd.Run() != nil {
				b.Fatalf("%v: %s", cmd.ProcessState, complaint)
			}
			peak = max(peak, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
			cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(1000*b.Elapsed().Seconds()/float64(b.N), "ms")
		b.ReportMetric(1000*cpu.Seconds()/float64(b.N), "cpu-ms")
		b.ReportMetric(float64(peak)/1024, "MB")
	})
}

// timeCommands times commands that read one file. In a command, OUT stands for a file to write.
func timeCommands(b *testing.B, path string, commands ...string) {
	for _, command := range commands {
		args := strings.Fields(strings.Replace(command, "OUT", filepath.Join(b.TempDir(), "out"), 1))
		timeCommand(b, strings.TrimSuffix(strings.Replace(command, " "+path, "", 1), " -o OUT"), func() *exec.Cmd { return phased(append(args, path)...) })
	}
}

// writeTrace saves what play plays, with its events, in frames as long as those of a live recording.
func writeTrace(b testing.TB, play func(profile.Sink)) string {
	file, err := os.Create(filepath.Join(b.TempDir(), "trace"))
	check(b, err)
	w := trace.NewWriter(file, trace.Context{Announced: true}, func(err error) { b.Fatal(err) })
	play(profile.Tee{session.New(session.Defaults(), nil, w.Announce), &flusher{Writer: w}})
	check(b, file.Close())
	return file.Name()
}

// A flusher ends frames by the profile's clock.
type flusher struct {
	*trace.Writer
	due time.Duration
}

func (f *flusher) Sample(s *profile.Sample) {
	if f.Writer.Sample(s); s.Time >= f.due {
		f.Flush()
		f.due = s.Time + 700*time.Millisecond
	}
}

// A tape keeps a profile's samples.
type tape struct {
	profile.Discard
	header  profile.Header
	samples []profile.Sample
}

func readTape(b testing.TB, path string) *tape {
	file, err := os.Open(path)
	check(b, err)
	defer file.Close()
	t := new(tape)
	check(b, trace.Read(file, func(trace.Context) (profile.Sink, error) { return t, nil }, func(err error) { b.Fatal(err) }))
	return t
}

func (t *tape) Begin(h profile.Header) { t.header = h }

func (t *tape) Sample(s *profile.Sample) {
	kept := *s
	kept.Words, kept.Path, kept.Frames = slices.Clone(s.Words), slices.Clone(s.Path), slices.Clone(s.Frames)
	t.samples = append(t.samples, kept)
}

// loop plays the tape over and over, for the given time.
func (t *tape) loop(length time.Duration) func(profile.Sink) {
	return func(sink profile.Sink) {
		sink.Begin(t.header)
		turn, end, samples := t.samples[len(t.samples)-1].Time-t.header.Time, t.header.Time+length, uint64(0)
		for shift := time.Duration(0); shift < length; shift += turn {
			for _, s := range t.samples {
				if s.Time += shift; s.Time < end {
					sink.Sample(&s)
					samples++
				}
			}
		}
		sink.End(profile.Summary{Time: end, Reason: "duration", Samples: samples})
	}
}

// BenchmarkTraces repeats a recording of the test workload, or the trace that PHASED_TRACE names.
func BenchmarkTraces(b *testing.B) {
	path := os.Getenv("PHASED_TRACE")
	if path == "" {
		needs.PerfEvents(b)
		path = filepath.Join(b.TempDir(), "trace")
		check(b, phased("record", "--rate", "500", "-o", path, filepath.Join(bin, "workload")).Run())
	}
	recorded := readTape(b, path)
	for _, length := range []time.Duration{10 * time.Second, 10 * time.Minute, time.Hour} {
		b.Run(length.String(), func(b *testing.B) {
			path := writeTrace(b, recorded.loop(length))
			timeCommands(b, path, "replay", "replay --min-phase 100ms", "sweep", "explain", "explain --since +"+(length*9/10).String(),
				"report -o OUT", "diff "+path, "export --format pprof", "export --format folded", "export --format perfetto",
				"export --format bolt", "export --format branches", "export --format words -o OUT", "export --format trace --force -o OUT")
		})
	}
}

// distinctBranches plays 1,280,000 branches, each of them once, in so many functions.
func distinctBranches(functions int) func(profile.Sink) {
	const branches, inSample, period, size = 1_280_000, 16, time.Millisecond, 4
	return func(sink profile.Sink) {
		methods, each := new(word.Table), branches/functions
		sink.Begin(profile.Header{Epoch: time.Unix(0, 0), Target: "large", Source: profile.Lookahead, Methods: methods})
		s := profile.Sample{Period: period, Directed: true, StackEnd: profile.Whole}
		for i := range branches {
			offset := i % each * size
			method := methods.Number(word.Method{Function: fmt.Sprint("function", i/each), Object: "large", Path: "/opt/large", Part: offset / word.MethodSize})
			from := word.New(method, uint16(offset%word.MethodSize), i%3 == 0)
			s.Words = append(s.Words, from)
			s.Path = append(s.Path, profile.Step{From: from, To: word.New(method, from.Offset()+size/2, false), Kind: word.Conditional})
			if len(s.Words) == inSample {
				s.At, s.Frames = s.Words[0], []uint16{s.Words[0].Method(), methods.Number(word.Method{Function: "main", Object: "large"})}
				sink.Sample(&s)
				s.Time, s.Words, s.Path = s.Time+period, s.Words[:0], s.Path[:0]
			}
		}
		sink.End(profile.Summary{Time: s.Time, Reason: "duration", Samples: branches / inSample})
	}
}

func BenchmarkDistinctBranches(b *testing.B) {
	for _, functions := range []int{80_000, 40} {
		b.Run(fmt.Sprint(functions, " functions"), func(b *testing.B) {
			timeCommands(b, writeTrace(b, distinctBranches(functions)), "replay", "explain", "report -o OUT", "export --format branches")
		})
	}
}

// BenchmarkWords takes the length of the paper's longest profile. The study's own benchmark has the peer.
func BenchmarkWords(b *testing.B) {
	for _, count := range []int{13_300_000, 133_000_000} {
		file, err := os.Create(filepath.Join(b.TempDir(), "words"))
		check(b, err)
		w, random := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 2))
		for i := range count {
			_, _ = w.Write(binary.LittleEndian.AppendUint32(w.AvailableBuffer(), uint32(i*5/count<<16+int(100*random.ExpFloat64())))) // Flush reports it
		}
		check(b, errors.Join(w.Flush(), file.Close()))
		for _, command := range []string{"sweep", "replay --detector paper --chunk-size 100000"} {
			timeCommand(b, fmt.Sprint(count, "/", strings.Fields(command)[0]), func() *exec.Cmd {
				return phased(append(strings.Fields(command), "--input", "words", file.Name())...)
			})
		}
	}
}

// BenchmarkPerfData sets phased beside perf, with each kind of call graph, on a program that perf can unwind in that way.
func BenchmarkPerfData(b *testing.B) {
	needs.PerfEvents(b)
	perf := needs.Program(b, "perf")
	for graph, program := range map[string][]string{
		"fp":    {needs.Program(b, "gofmt"), "-l", filepath.Join(build.Default.GOROOT, "src/runtime")},
		"dwarf": {needs.Program(b, "g++"), "-O2", "-S", "-o", "-", "-xc++", "-"},
	} {
		b.Run(graph, func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "perf.data")
			record := exec.Command(perf, append([]string{"record", "-qN", "-e", "cpu-clock", "-F", "4000", "--call-graph", graph, "-o", path}, program...)...)
			record.Stdin = strings.NewReader("#include <regex>\nstd::regex r(\"a\");")
			check(b, record.Run())
			timeCommands(b, path, "replay", "export --format folded", "explain", "report -o OUT")
			for _, command := range []string{"script", "report"} {
				timeCommand(b, "perf "+command, func() *exec.Cmd { return exec.Command(perf, command, "--no-inline", "-i", path) })
			}
		})
	}
}

// BenchmarkBranchRecords reads the perf.data file that PHASED_PERF_DATA names.
func BenchmarkBranchRecords(b *testing.B) {
	perf, path := needs.Program(b, "perf"), os.Getenv("PHASED_PERF_DATA")
	if path == "" {
		b.Skip("PHASED_PERF_DATA names no file with branch records")
	}
	timeCommands(b, path, "replay")
	timeCommand(b, "perf script", func() *exec.Cmd { return exec.Command(perf, "script", "-F", "ip,brstack", "-i", path) })
}
