package collector

import (
	"context"
	"io"
	"math"
	"os/exec"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"phased/test/needs"
	"phased/word/profile"
)

// runUntil samples until a condition holds.
func runUntil(t *testing.T, c *Collector, what string, holds func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	if check(t, c.Run(ctx, func() bool { return !holds() })); !holds() {
		t.Fatal("timed out waiting for", what)
	}
}

// startPython runs a script until the test ends, and waits for its first output. It returns its pid and its input.
func startPython(t *testing.T, script string) (int, io.Closer) {
	cmd := exec.CommandContext(t.Context(), needs.Program(t, "python3"), "-c", script)
	input, err := cmd.StdinPipe()
	check(t, err)
	ready, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	_, err = ready.Read(make([]byte, 1))
	check(t, err)
	return cmd.Process.Pid, input
}

// weights is a sink that adds up the CPU time that samples stand for.
type weights struct {
	tally
	sampled, cpu time.Duration
}

func (w *weights) Sample(s *profile.Sample) { w.samples, w.sampled = w.samples+1, w.sampled+s.Period }
func (w *weights) Usage(u profile.Usage)    { w.cpu = u.CPU }

func (w *weights) check(t *testing.T) {
	t.Helper()
	// A clock goes on while the hypervisor has taken the CPU away, and CPU time does not.
	if share := float64(w.sampled) / float64(w.cpu); share < 0.8 || share > 1.6 {
		t.Errorf("the samples stand for %v of %v", w.sampled, w.cpu)
	}
}

// A timer stands in for a counter whose rate is far from what was found at start-up.
func TestHardwareClocksKeepToCPUTime(t *testing.T) {
	for _, perNS := range []float64{0.4, 2.5} {
		c, got := open(t, profile.Site), new(weights)
		c.source, c.triggers = profile.LBR, slices.Clone(timerTriggers)
		c.triggers[0].perNS = perNS
		in, err := c.Attach(Spec{PIDs: []int{busy(t)}, Rate: 500}, got)
		check(t, err)
		runUntil(t, c, "the drift to be measured", func() bool { return in.drift.ratio != 0 && got.cpu > time.Second })
		before := *got
		runUntil(t, c, "a second more", func() bool { return got.cpu > before.cpu+time.Second })
		got.sampled, got.cpu = got.sampled-before.sampled, got.cpu-before.cpu
		got.check(t)
		if rate := float64(got.samples-before.samples) / got.cpu.Seconds(); rate < 350 || rate > 700 {
			t.Errorf("at %v events a nanosecond, %.0f samples a second", perNS, rate)
		}
		in.Detach("done")
	}
}

func TestManyThreadsHaveClocksOfTheirOwn(t *testing.T) {
	needs.Root(t)
	const script = `
import hashlib, sys, threading, time
def work():
    while time.thread_time() < 1.5: hashlib.sha256(bytes(1 << 20))
for _ in range(300): threading.Thread(target=time.sleep, args=(600,)).start()
print(flush=True)
sys.stdin.readline()
threading.Thread(target=work).start()`
	pid, start := startPython(t, script)

	c, got := open(t, profile.Site), new(weights)
	c.costs.interrupt, c.costs.nextRead = 300*time.Nanosecond, math.MaxInt64 // so that switches decide nothing
	in, err := c.Attach(Spec{PIDs: []int{pid}, Budget: 0.2}, got)
	check(t, err)
	if !in.clocks.areSeparate() || len(in.clocks.byThread) != 301 || c.cpuClocks != nil {
		t.Fatal("each thread should have a clock, and no CPU")
	}
	check(t, start.Close())
	runUntil(t, c, "the new thread to end", func() bool {
		if !in.clocks.areSeparate() {
			t.Fatalf("it has left its own clocks, at %.0f switches and %.1f new threads a second", in.meter.switchesPerS, in.account.newThreadsPerS)
		}
		return got.cpu >= 1500*time.Millisecond && len(in.clocks.byThread) == 301
	})
	got.check(t)
}

func TestOnlyTheCPUsOfAnInstanceAreInterrupted(t *testing.T) {
	needs.Root(t)
	c, pid := open(t, profile.Site), busy(t)
	var all unix.CPUSet
	check(t, unix.SchedGetaffinity(pid, &all))
	cpus := slices.DeleteFunc(slices.Clone(c.cpus), func(cpu int) bool { return !all.IsSet(cpu) })
	if len(cpus) < 2 {
		t.Skip("needs hardware with two CPUs")
	}
	c.isolated = nil
	got := new(tally)
	in, err := c.Attach(Spec{PIDs: []int{pid}, Budget: 0.05}, got)
	check(t, err)
	for _, cpu := range cpus[:2] {
		var one unix.CPUSet
		one.Set(cpu)
		check(t, unix.SchedSetaffinity(pid, &one))
		runUntil(t, c, "a clock on one CPU", func() bool {
			in.account.newThreadsPerS = 1e6 // which calls for per-CPU clocks
			return c.cpuClocks != nil && slices.Equal(c.cpuClocks.cpus, []int{cpu})
		})
		before := got.samples
		runUntil(t, c, "samples", func() bool { return got.samples > before+20 })
	}

	// It stays where it is, and so off the other CPU, for as long as it is stopped.
	check(t, unix.Kill(pid, unix.SIGSTOP))
	_, err = unix.Wait4(pid, nil, unix.WUNTRACED, nil)
	check(t, err)
	check(t, unix.SchedSetaffinity(pid, &all))
	if c.isolated = cpus[:2]; !slices.Equal(in.findCPUs(), cpus[1:]) {
		t.Errorf("on the second of two isolated CPUs, it has clocks on %v", in.findCPUs())
	}
}
