package perfdata

import (
	"bytes"
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"phased/test/needs"
	"phased/word"
	"phased/word/profile"
)

// A tally is a sink for all the targets of a file.
type tally struct {
	methods          *word.Table
	targets, ended   int
	samples, entries uint64
	functions        map[string]int
	cpu, longest     time.Duration // in all, and of any one target
	backwards        bool
	warnings         string
}

func (t *tally) Begin(h profile.Header) { t.methods = h.Methods; t.targets++ }
func (t *tally) Usage(profile.Usage)    {}
func (t *tally) Gap(profile.Gap)        {}

// A target is the sink for one target, which adds to a tally.
type target struct {
	*tally
	first, latest time.Duration
}

func (t *target) Begin(h profile.Header) { t.tally.Begin(h); t.first, t.latest = h.Time, h.Time }

func (t *target) Waits(*profile.Waits) {}

func (t *target) Sample(s *profile.Sample) {
	t.backwards, t.latest = t.backwards || s.Time < t.latest, s.Time
	t.cpu, t.longest = t.cpu+s.Period, max(t.longest, s.Time-t.first)
	if !s.Kernel {
		t.functions[t.methods.Method(s.At.Method()).Function]++
	}
}

func (t *tally) End(s profile.Summary) {
	t.ended, t.samples, t.entries = t.ended+1, t.samples+s.Samples, t.entries+s.BranchEntries
}

func count(file []byte, options Options) (*tally, error) {
	t := &tally{functions: map[string]int{}}
	options.Warn = func(err error) { t.warnings += err.Error() + "\n" }
	return t, Read(bytes.NewReader(file), bytes.NewReader(file), options, func() (profile.Sink, error) { return &target{tally: t}, nil })
}

func mustCount(t *testing.T, path string, options Options) *tally {
	t.Helper()
	file, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	got, err := count(file, options)
	if err != nil || got.ended != got.targets || got.backwards {
		t.Fatalf("got %+v, %v", got, err)
	}
	return got
}

// These are test files of google/autofdo, google/perf_data_converter and mstange/linux-perf-data,
// recorded on real hardware. The counts are those of `perf script` for the event of time, but for the one too new for it.
func TestRecordingsFromHardware(t *testing.T) {
	folder := os.Getenv("PHASED_RECORDINGS")
	if _, err := os.Stat(folder); err != nil {
		t.Skip("needs recordings from hardware with branch records: set PHASED_RECORDINGS to their folder")
	}
	for name, want := range map[string][2]uint64{
		"propeller_sample_1.perfdata1": {3740, 119424}, "branch-4.14.data": {13, 416},
		"callgraph_and_branch-3.8.data": {1856, 29696}, "branch_stack_spec.data": {8, 128},
		"branch_stack_hw_index.data": {5, 116}, "hybrid_topology.data": {7, 0},
		"lost_samples-4.4.data": {97, 0}, "piped.lost_samples-4.4.data": {98, 0},
		"piped.header_features_aligned-6.12.data": {9, 0}, "remmap-3.2.data": {198, 0}, "forkexit-3.8.data": {10335, 0},
		"sleep.compressed.pipe.data": {8, 0}, "fibo.compressed2.pipe.data": {547, 0},
	} {
		got := mustCount(t, filepath.Join(folder, name), Options{})
		if [2]uint64{got.samples, got.entries} != want || strings.Contains(got.warnings, "all that came before") {
			t.Errorf("%s has %d samples and %d entries, want %v\n%s", name, got.samples, got.entries, want, got.warnings)
		}
	}
}

func run(t *testing.T, name string, args ...string) []byte {
	t.Helper()
	cmd := exec.Command(needs.Program(t, name), args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v: %s", name, err, &stderr)
	}
	return out
}

// spinner builds a program that spends its time in a function of the given name, in two processes.
func spinner(t *testing.T, path, function string) string {
	source := filepath.Join(t.TempDir(), "spin.c")
	text := "#include <unistd.h>\n#include <sys/wait.h>\nvoid " + function + "(void) { for (volatile int i = 0; i < 2e8; i++); }\n" +
		"int main(void) { fork(); " + function + "(); wait(0); }"
	if err := os.WriteFile(source, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	run(t, "cc", "-Wl,--build-id", "-o", path, source)
	return path
}

func perfRecord(t *testing.T, program string, flags ...string) string {
	needs.PerfEvents(t)
	path := filepath.Join(t.TempDir(), "perf.data")
	// Some kernels want privilege for a call chain that does not exclude their own frames.
	out := run(t, "perf", append(append([]string{"record", "-q", "-e", "cpu-clock:u", "--user-callchains", "-o", path}, flags...), program)...)
	if len(out) > 0 {
		if err := os.WriteFile(path, out, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return path
}

func TestAgreesWithPerf(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	program := spinner(t, filepath.Join(t.TempDir(), "spin"), "spin")
	for _, flags := range []string{"", "-g", "-z", "-g -z -m 8", "-o -", "-o - -g -z", "-s", "--call-graph dwarf -F 500"} {
		path := perfRecord(t, program, strings.Fields(flags)...)
		want := bytes.Count(run(t, "perf", "script", "-G", "-F", "pid", "-i", path), []byte("\n"))
		got := mustCount(t, path, Options{})
		if got.samples != uint64(want) || got.targets != 2 || got.functions["spin"] < want*8/10 || got.warnings != "" {
			t.Errorf("with %q: got %+v, want %d samples", flags, got, want)
		}
	}
}

func TestFindsTheRightBuildOrSaysSo(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	program, sysroot := spinner(t, filepath.Join(t.TempDir(), "spin"), "first"), t.TempDir()
	path := perfRecord(t, program)
	run(t, "cp", "--parents", program, sysroot)
	spinner(t, program, "second")
	if got := mustCount(t, path, Options{}); got.functions["first"] == 0 {
		t.Errorf("perf's cache was not used: %+v", got)
	}
	t.Setenv("HOME", t.TempDir())
	if got := mustCount(t, path, Options{Sysroot: sysroot}); got.functions["first"] == 0 {
		t.Errorf("the sysroot was not used: %+v", got)
	}
	if got := mustCount(t, path, Options{}); got.functions["second"] > 0 || !strings.Contains(got.warnings, program+" is missing") {
		t.Errorf("another build was used: %+v", got)
	}
}

func TestFileCutAnywhere(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	program := spinner(t, filepath.Join(t.TempDir(), "spin"), "spin")
	for _, flags := range []string{"", "-z"} {
		file, err := os.ReadFile(perfRecord(t, program, strings.Fields(flags)...))
		if err != nil {
			t.Fatal(err)
		}
		end := int(order.Uint64(file[40:]) + order.Uint64(file[48:]))
		for size := 0; size < end; size += 1 + size/8 {
			if got, err := count(file[:size], Options{}); !strings.Contains(got.warnings, "cut short") && err == nil {
				t.Fatalf("%d bytes of %d passed unremarked", size, end)
			}
		}
	}
}

// pipe returns a pipe-mode file with one event that has branch stacks, and the given records.
func pipe(records ...[]byte) []byte {
	attr, _ := binary.Append(nil, order, unix.PerfEventAttr{
		Size:        uint32(binary.Size(unix.PerfEventAttr{})),
		Sample_type: unix.PERF_SAMPLE_IP | unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME | unix.PERF_SAMPLE_BRANCH_STACK, Branch_sample_type: unix.PERF_SAMPLE_BRANCH_ANY,
	})
	return bytes.Join(append([][]byte{order.AppendUint64([]byte(Magic), pipeHeaderSize), recordOf(recordAttr, attr)}, records...), nil)
}

func recordOf(kind uint32, body any) []byte {
	raw := order.AppendUint16(order.AppendUint16(order.AppendUint32(nil, kind), unix.PERF_RECORD_MISC_USER), uint16(headerSize+binary.Size(body)))
	raw, _ = binary.Append(raw, order, body)
	return raw
}

func sampleAt(ms uint64) []byte {
	return recordOf(unix.PERF_RECORD_SAMPLE, []uint64{0x1000, 5<<32 | 5, ms * 1e6, 1, 0x1000, 0x2000, 0})
}

type times struct {
	tally
	all []time.Duration
}

func (t *times) Waits(*profile.Waits)     {}
func (t *times) Sample(s *profile.Sample) { t.all = append(t.all, s.Time/time.Millisecond) }

func TestRoundsAreSorted(t *testing.T) {
	round := recordOf(recordRound, []byte{})
	var got times
	file := pipe(sampleAt(1), sampleAt(4), sampleAt(2), round, sampleAt(6), sampleAt(3), round, sampleAt(5))
	err := Read(bytes.NewReader(file), nil, Options{}, func() (profile.Sink, error) { return &got, nil })
	if err != nil || !slices.Equal(got.all, []time.Duration{1, 2, 3, 4, 5, 6}) {
		t.Errorf("got %d, %v", got.all, err)
	}
}

func TestAbsentProcessIsNamed(t *testing.T) {
	pid := 6
	if _, err := count(pipe(sampleAt(1)), Options{PID: &pid}); err == nil || !strings.Contains(err.Error(), "no samples of pid 6") {
		t.Errorf("got %v", err)
	}
}

func TestProcessesSampledAtOnceAreBounded(t *testing.T) {
	var samples [][]byte
	for pid := range uint64(maxSinks + 1) {
		samples = append(samples, recordOf(unix.PERF_RECORD_SAMPLE, []uint64{0x1000, pid<<32 | pid, 1, 0}))
	}
	if got, err := count(pipe(samples...), Options{}); got.targets != maxSinks || err == nil || !strings.Contains(err.Error(), "-p") {
		t.Errorf("got %d targets, and %v", got.targets, err)
	}
}

func FuzzRead(f *testing.F) {
	mapping := recordOf(unix.PERF_RECORD_MMAP, []uint64{5<<32 | 5, 0x1000, 0x4000, 0, '/' | 'x'<<8})
	fork := recordOf(unix.PERF_RECORD_FORK, []uint32{6, 5, 6, 5, 0, 0})
	f.Add(pipe(mapping, fork, sampleAt(1), recordOf(recordRound, []byte{}), recordOf(recordZstd, []byte{0x28, 0xb5, 0x2f, 0xfd, 0, 0})))
	head, _ := binary.Append(nil, order, fileHeader{Magic: [8]byte([]byte(Magic)), Size: 104, AttrSize: 80, Attrs: section{104, 80}, Data: section{184, 64}})
	f.Add(append(append(head, make([]byte, 80)...), sampleAt(1)...))
	f.Add(eventsPipe([]unix.PerfEventAttr{faults, clock}, namesRecord("a", "b"), sampleOf(1, 5, 1), sampleOf(2, 5, 2)))
	sysroot := f.TempDir()
	f.Fuzz(func(t *testing.T, file []byte) {
		if got, err := count(file, Options{Sysroot: sysroot}); err == nil && (got.ended != got.targets || got.backwards) {
			t.Errorf("got %+v", got)
		}
	})
}
