package collector

import (
	"errors"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"phased/internal/proc"

	"github.com/elastic/go-perf"
	"golang.org/x/sys/unix"
)

// clocks are a set of perf events that tick at one period of CPU time, on each thread or on each CPU.
type clocks struct {
	events    []*perf.Event
	triggers  []trigger // of each event
	period    time.Duration
	stackSize uint32 // that perf copies, where there is no BPF
	perCPU    bool
	cpus      []int                // of per-CPU clocks
	byThread  map[int]*threadClock // in place of events, if the clocks are separate
}

// ticks returns the period in trigger events. Only per-CPU clocks have odd periods, so BPF can tell them apart.
func (cs *clocks) ticks(t trigger) uint64 {
	ticks := uint64(float64(cs.period) * t.perNS)
	if cs.perCPU {
		return ticks | 1
	}
	return ticks &^ 1
}

// addClock starts a clock on one thread or on perf.AllThreads. It does nothing if the thread has exited.
func (c *Collector) addClock(cs *clocks, tid int, inherit bool) error {
	cpus := c.cpus
	if cs.perCPU {
		cpus = cs.cpus
	} else if c.sampler != nil {
		cpus = []int{perf.AnyCPU}
	}
	for _, t := range c.triggers {
		attr := t.attr()
		attr.SetSamplePeriod(cs.ticks(t))
		attr.Options.Disabled, attr.Options.Inherit = true, inherit
		if c.sampler == nil {
			announceChanges(&attr)
			copyStacks(&attr, cs.stackSize)
		} else { // some hardware counters refuse to leave out the idle task
			attr.Options.ExcludeKernel, attr.Options.ExcludeIdle = false, !t.branches
		}
		for _, cpu := range cpus {
			if !t.runsOn(cpu) {
				continue
			}
			event, err := perf.Open(&attr, tid, cpu, nil)
			if errors.Is(err, unix.ESRCH) || errors.Is(err, unix.ENODEV) { // the CPU has gone offline
				continue
			}
			if err != nil {
				return explainPerf(err)
			}
			cs.events, cs.triggers = append(cs.events, event), append(cs.triggers, t)
			if err := c.connect(event, cpu); err != nil {
				return err
			}
		}
	}
	return nil
}

// connect sends an event's samples to the BPF program or to its CPU's ring, and enables it.
func (c *Collector) connect(event *perf.Event, cpu int) error {
	if c.sampler != nil {
		if err := event.SetBPF(uint32(c.sampler.Program())); err != nil {
			return err
		}
	}
	if cpu != perf.AnyCPU {
		if err := event.SetOutput(c.rings.owners[cpu]); err != nil {
			return err
		}
	}
	return event.Enable()
}

// setPeriod changes the period, except on the clocks that new threads have inherited.
func (cs *clocks) setPeriod(period time.Duration) {
	cs.period = period
	for i, event := range cs.events {
		_ = event.UpdatePeriod(cs.ticks(cs.triggers[i])) // fails only for a period of zero
	}
	cs.restartSlowClocks()
}

func (cs *clocks) close() {
	if cs != nil {
		closeEvents(cs.events)
		for _, one := range cs.byThread {
			one.close()
		}
	}
}

func closeEvents(events []*perf.Event) {
	for _, event := range events {
		_ = event.Close() // nothing is buffered
	}
}

// setClocks gives an instance the wanted period, on its own clocks or on shared ones.
func (in *Instance) setClocks(kind clockKind) error {
	m, own := &in.meter, kind == perThread
	if kind == withScheduler {
		in.wanted = max(in.wanted, in.collector.scheduler.period)
	}
	if own && in.clocks != nil && !in.clocksStale && !m.threadsChanged {
		in.clocks.setPeriod(in.wanted)
		in.period = in.wanted
		return nil
	}
	var opened *clocks
	if own {
		var err error
		if opened, err = in.openThreadClocks(in.wanted); err != nil {
			return err
		}
	}
	// The old clocks close after the new ones open, so that no fork or mapping goes unrecorded.
	in.clocks.close()
	if counted := own && !opened.areSeparate(); !counted || in.clocks == nil || m.threadsChanged {
		// Counters slow context switches and are dear to read, so they are open only with the clocks of a few threads.
		m.counters.addTo(&m.detail)
		m.counters.close()
		if m.counters = nil; counted {
			m.counters = in.openCounters()
		}
	}
	in.kind, in.clocks, in.period, in.clocksStale, m.threadsChanged = kind, opened, in.wanted, false, false
	return nil
}

// openThreadClocks starts a clock on each of an instance's threads. A thread created meanwhile may not inherit a
// clock, so the threads are listed again until none is new.
func (in *Instance) openThreadClocks(period time.Duration) (*clocks, error) {
	const rounds = 4
	cs, c := &clocks{period: period}, in.collector
	if !in.mapsDevice {
		// At a high fixed rate the copies shrink, so that the ring still lasts until the reader has woken.
		const ringLasts = 0.04 // seconds
		cs.stackSize = uint32(min(copiedStack, float64(c.rings.size)/max(1, ringLasts*in.spec.Rate))) &^ 7
	}
	// With BPF, new threads are reported even without a clock, so unwatched threads need none.
	all := in.spec.Thread == "" || c.sampler == nil
	add := func(tid int) error { return c.addClock(cs, tid, all) }
	if c.sampler != nil && in.hasManyThreads() {
		cs.byThread = map[int]*threadClock{}
		add = func(tid int) error { return c.addThreadClock(cs, tid) }
	}
	opened := map[int]bool{}
	for round, before := 0, -1; round < rounds && len(opened) > before; round++ {
		before = len(opened)
		for _, p := range in.processes {
			for _, thread := range proc.Threads(p.pid) {
				tid := thread.TID
				if opened[tid] || !all && !p.watches(tid) {
					continue
				}
				opened[tid] = true
				if err := add(tid); err != nil {
					cs.close()
					return nil, err
				}
			}
		}
	}
	return cs, nil
}

// setSharedClocks brings the clocks that instances share into line with what those want.
func (c *Collector) setSharedClocks() {
	c.setCPUClocks()
	c.setSchedulerClock()
}

// setCPUClocks runs the per-CPU clocks at the shortest period that any of their instances wants, and tells the BPF
// program what share of the samples each instance keeps.
func (c *Collector) setCPUClocks() {
	period := time.Duration(math.MaxInt64)
	var cpus []int
	for _, in := range c.instances {
		if in.kind == perCPU {
			period = min(period, in.wanted)
			if !slices.Equal(cpus, in.cpus) {
				cpus = slices.Compact(slices.Sorted(slices.Values(append(cpus, in.cpus...))))
			}
		}
	}
	switch {
	case period == math.MaxInt64:
		c.cpuClocks.close()
		c.cpuClocks = nil
	case c.cpuClocks == nil || !slices.Equal(cpus, c.cpuClocks.cpus):
		c.cpuClocks.close()
		c.cpuClocks = &clocks{period: period, perCPU: true, cpus: cpus}
		if err := c.addClock(c.cpuClocks, perf.AllThreads, false); err != nil {
			c.noteCPUFailure(err)
		}
	case c.cpuClocks.period != period:
		c.cpuClocks.setPeriod(period)
	}
	for _, in := range c.instances {
		var stride time.Duration
		if in.kind == perCPU {
			stride = (in.wanted + period/2) / period
			in.period = stride * period
		}
		atomic.StoreUint32(&in.bpfState.Stride, uint32(stride))
	}
}
