package collector

import (
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"phased/bpf"
)

// The schedulerClock is the kernel's own, which interrupts each busy CPU 100 to 1,000 times a second. To sample at its
// ticks adds no interrupt and slows no context switch, however large the host is. But it ticks no faster, its period
// cannot be varied, and its samples have no branches.
type schedulerClock struct {
	period time.Duration
	hook   *bpf.SchedulerHook // nil until an instance wants it
	failed error

	cost   float64       // of the hook on the host's timers, in cores
	inHook uint64        // Host.InTimerHook when cost was last updated
	read   time.Duration // when that was
}

// schedulerPeriod returns the time between two ticks of the scheduler's clock.
func schedulerPeriod() time.Duration {
	var resolution unix.Timespec
	_ = unix.ClockGetres(unix.CLOCK_MONOTONIC_COARSE, &resolution) // every kernel has this clock
	return time.Duration(resolution.Nano())
}

// maySampleWithScheduler reports whether the scheduler's clock might serve the instance. It may stop on an isolated CPU.
func (in *Instance) maySampleWithScheduler() bool {
	c := in.collector
	return c.scheduler.failed == nil && in.spec.Rate == 0 && !slices.ContainsFunc(c.isolated, func(cpu int) bool { return slices.Contains(in.cpus, cpu) })
}

// loadSchedulerHook reports whether the hook is loaded. It tries only once.
func (c *Collector) loadSchedulerHook() bool {
	s := &c.scheduler
	if s.hook == nil && s.failed == nil {
		s.failed = errors.New("the kernel's symbols are hidden")
		if function := c.kernel.For(nil).SchedulerTimer(); function != 0 {
			s.hook, s.failed = c.sampler.LoadSchedulerHook(function)
		}
		c.costs.own = ownTime() // loading is no instance's cost
	}
	return s.failed == nil
}

// setSchedulerClock tells BPF what share of its ticks each instance keeps, and has the hook on only while one keeps any.
func (c *Collector) setSchedulerClock() {
	const shares = 1 << 16
	s, wanted := &c.scheduler, false
	if s.hook == nil {
		return
	}
	for _, in := range c.instances {
		var share time.Duration
		if in.kind == withScheduler {
			wanted, share = true, shares*s.period/in.period
		}
		atomic.StoreUint32(&in.bpfState.SchedulerShare, uint32(share))
	}
	s.failed = errors.Join(s.failed, s.hook.Set(wanted && s.failed == nil))

	// While the hook is off its cost is slowly forgotten, so that it is tried again on a host that has grown quiet.
	now, inHook := monotonic(), atomic.LoadUint64(&c.sampler.Host.InTimerHook)
	s.cost = smooth(s.cost, float64(inHook-s.inHook)/float64(max(1, now-s.read)), now-s.read, costWindow)
	s.inHook, s.read = inHook, now
}

// dropSchedulerFrames makes a sample of the scheduler's clock like any other.
func (c *Collector) dropSchedulerFrames(s *bpf.Sample) {
	frames := s.Data[:s.Length]
	s.Length, s.Kind = uint8(copy(frames, c.kernel.For(nil).Interrupted(frames))), bpf.SampleKernel
	if s.Length == 0 {
		s.Kind = bpf.SampleUnfollowed
	}
}
