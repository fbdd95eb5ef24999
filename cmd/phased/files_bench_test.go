package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"phased/internal/profile/trace"
	"phased/test/needs"
	"phased/word/profile"
)

// timeCommand reports a command's time and its peak memory.
func timeCommand(b *testing.B, name string, command func() *exec.Cmd) {
	b.Run(name, func(b *testing.B) {
		var peak int64
		for b.Loop() {
			// The shell keeps this process's own memory out of the child's peak.
			cmd := exec.Command("sh", append([]string{"-c", `"$@" >/dev/null`, "sh"}, command().Args...)...)
			if out, err := cmd.CombinedOutput(); err != nil {
				b.Fatalf("%v: %s", err, out)
			}
			peak = max(peak, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(1000*b.Elapsed().Seconds()/float64(b.N), "ms")
		b.ReportMetric(float64(peak)/1024, "MB")
	})
}

// A tape keeps a profile's samples.
type tape struct {
	profile.Discard
	header  profile.Header
	samples []profile.Sample
}

func (t *tape) Begin(h profile.Header) { t.header = h }

func (t *tape) Sample(s *profile.Sample) {
	kept := *s
	kept.Words, kept.Path = slices.Clone(s.Words), slices.Clone(s.Path)
	t.samples = append(t.samples, kept)
}

// loop writes the tape over and over, as a trace of the given length.
func (t *tape) loop(b *testing.B, length time.Duration) string {
	file, err := os.Create(filepath.Join(b.TempDir(), "trace"))
	check(b, err)
	w := trace.NewWriter(file, trace.Context{}, func(err error) { b.Fatal(err) })
	w.Begin(t.header)
	turn, end := t.samples[len(t.samples)-1].Time-t.header.Time, t.header.Time+length
	for shift := time.Duration(0); shift < length; shift += turn {
		for _, s := range t.samples {
			if s.Time += shift; s.Time < end {
				w.Sample(&s)
			}
		}
	}
	w.End(profile.Summary{Time: end, Reason: "duration", Samples: uint64(len(t.samples)) * uint64(max(1, length/turn))})
	check(b, file.Close())
	return file.Name()
}

func BenchmarkTraces(b *testing.B) {
	needs.PerfEvents(b)
	path, recorded := filepath.Join(b.TempDir(), "trace"), new(tape)
	check(b, phased("record", "--rate", "500", "-o", path, filepath.Join(bin, "workload")).Run())
	file, err := os.Open(path)
	check(b, err)
	defer file.Close()
	check(b, trace.Read(file, func(trace.Context) (profile.Sink, error) { return recorded, nil }, nil))
	for _, length := range []time.Duration{10 * time.Second, 10 * time.Minute, time.Hour} {
		path := recorded.loop(b, length)
		for _, command := range []string{
			"replay", "sweep", "explain", "report -o " + path + ".html", "export --format pprof", "export --format perfetto",
			"export --format bolt", "export --format branches", "export --format words -o " + path + ".words",
		} {
			name, _, _ := strings.Cut(command, " -o")
			timeCommand(b, fmt.Sprint(length, "/", name), func() *exec.Cmd { return phased(append(strings.Fields(command), path)...) })
		}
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

// BenchmarkPerfData reads a file made here, and also PHASED_PERF_DATA if that names one with branch records.
func BenchmarkPerfData(b *testing.B) {
	needs.PerfEvents(b)
	perf, path := needs.Program(b, "perf"), filepath.Join(b.TempDir(), "perf.data")
	check(b, exec.Command(perf, "record", "-qN", "-F", "20000", "-o", path, filepath.Join(bin, "workload")).Run())
	for fields, path := range map[string]string{"ip": path, "ip,brstack": os.Getenv("PHASED_PERF_DATA")} {
		if path != "" {
			timeCommand(b, fields+"/phased replay", func() *exec.Cmd { return phased("replay", path) })
			timeCommand(b, fields+"/perf script", func() *exec.Cmd { return exec.Command(perf, "script", "-F", fields, "-i", path) })
		}
	}
}
