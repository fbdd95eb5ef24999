package collector

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"testing"
	"time"

	"github.com/elastic/go-perf"

	"phased/bpf"
	"phased/test/needs"
	"phased/word/profile"
)

// A tally is a sink that asks for a steady pace.
type tally struct {
	header            profile.Header
	summary           profile.Summary
	detail            profile.Detail
	samples, directed int
	notTaken          int
}

func (t *tally) Begin(h profile.Header) { t.header = h }
func (t *tally) Waits(*profile.Waits)   {}
func (t *tally) Gap(profile.Gap)        {}
func (t *tally) End(s profile.Summary)  { t.summary = s }

func (t *tally) Usage(u profile.Usage) {
	if u.Detail != nil {
		t.detail = *u.Detail
	}
}

func (t *tally) Sample(s *profile.Sample) {
	if t.samples++; s.Directed {
		t.directed++
		for _, w := range s.Words {
			t.notTaken += int(1 - w&1)
		}
	}
}

func (*tally) Pace() profile.Pace {
	return profile.Pace{Rate: 500, Latency: 20 * time.Millisecond, Effort: 1, Limit: 1, Detail: true}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// busy starts a process that runs until the test ends.
func busy(t *testing.T) int {
	cmd := exec.CommandContext(t.Context(), "sh", "-c", "while :; do :; done")
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return cmd.Process.Pid
}

func open(t *testing.T, source profile.Source) *Collector {
	needs.PerfEvents(t)
	c, err := New(Options{Source: source, Warn: func(err error) { t.Error(err) }})
	check(t, err)
	t.Cleanup(func() { check(t, c.Close()) })
	return c
}

func sample(t *testing.T, c *Collector, enough func(*tally) bool) *tally {
	got := new(tally)
	instance, err := c.Attach(Spec{PIDs: []int{busy(t)}, Budget: 0.05}, got)
	check(t, err)
	runUntil(t, c, "enough samples", func() bool { return enough(got) })
	instance.Detach("done")
	return got
}

func TestHardwareBranchRecords(t *testing.T) {
	needs.PerfEvents(t)
	if _, err := probeBranches(coreKinds(pmuFolder)); err != nil {
		t.Skip("needs hardware branch records:", err)
	}
	got := sample(t, open(t, profile.Auto), func(got *tally) bool { return got.samples > 300 })
	if got.header.Source != profile.LBR || got.directed < got.samples*8/10 || got.notTaken == 0 || got.summary.BranchEntries == 0 {
		t.Errorf("got %+v", got)
	}
}

// A timer has no branch stack, so this runs the LBR program as a hypervisor that withholds them would.
func TestLBRProgramWithoutRecordsGivesSites(t *testing.T) {
	needs.Root(t)
	c := open(t, profile.Site)
	check(t, c.sampler.Close())
	var err error
	c.sampler, err = bpf.LoadSampler(true)
	check(t, err)
	if got := sample(t, c, func(got *tally) bool { return got.summary.Samples+uint64(got.samples) > 50 }); got.directed > 0 {
		t.Errorf("got %+v", got)
	}
}

func TestEventThatBringsNoBranchesIsNotTrusted(t *testing.T) {
	needs.PerfEvents(t)
	if _, err := tryTriggers(timerTriggers); err == nil {
		t.Error("a timer passed for a source of branch records")
	}
}

func TestTriggersOfEachKindOfCPU(t *testing.T) {
	cycles := trigger{kind: perf.HardwareEvent, branches: true}
	for name, test := range map[string]struct {
		files map[string]string
		want  [][]trigger
	}{
		"plain": {map[string]string{"cpu/type": "4\n"}, [][]trigger{{cycles}}},
		"zen 3": {map[string]string{"cpu/events/branch-brs": ""}, [][]trigger{{cycles}, {{kind: perf.RawEvent, config: 0xc4, branches: true}}}},
		"hybrid": {
			map[string]string{"cpu_core/type": "4\n", "cpu_core/cpus": "0-1,4\n", "cpu_atom/type": "10\n", "cpu_atom/cpus": "2-3\n"},
			[][]trigger{{{config: 10 << 32, cpus: []int{2, 3}, branches: true}, {config: 4 << 32, cpus: []int{0, 1, 4}, branches: true}}},
		},
	} {
		folder := t.TempDir()
		for file, text := range test.files {
			check(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, file)), 0o700))
			check(t, os.WriteFile(filepath.Join(folder, file), []byte(text), 0o600))
		}
		if got := branchTriggers(folder, coreKinds(folder)); !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestCountersAreSummed(t *testing.T) {
	defer func(hardware [2]perf.Configurator) { countedEvents = hardware }(countedEvents)
	countedEvents = [2]perf.Configurator{perf.TaskClock, perf.CPUClock}
	got := sample(t, open(t, profile.Site), func(got *tally) bool { return got.detail.Cycles > 2e8 })
	if ratio := float64(got.detail.Instructions) / float64(got.detail.Cycles); ratio < 0.8 || ratio > 1.25 {
		t.Errorf("two clocks counted %+v", got.detail)
	}
}

func TestAttachingOftenLeaksNothing(t *testing.T) {
	c, pid := open(t, profile.Auto), busy(t)
	held := func() [3]int {
		descriptors, err := os.ReadDir("/proc/self/fd")
		check(t, err)
		return [3]int{len(descriptors), runtime.NumGoroutine(), len(c.processes) + len(c.instances)}
	}
	var before [3]int
	for i := range 1000 {
		instance, err := c.Attach(Spec{PIDs: []int{pid}, Budget: 0.01}, new(tally))
		check(t, err)
		if instance.Detach("done"); i == 0 {
			before = held()
		}
	}
	// The cache of objects keeps the few files of the instance open.
	if after := held(); after[0] > before[0]+4 || after[1] > before[1] || after[2] != 0 {
		t.Errorf("descriptors, goroutines and processes went from %v to %v", before, after)
	}
	if c.sampler != nil {
		if _, member := c.sampler.InstanceOf(pid); member {
			t.Error("the process is still a member")
		}
	}
}
