package collector

import (
	"errors"
	"math"
	"sync/atomic"
	"time"

	"github.com/elastic/go-perf"
	"golang.org/x/sys/unix"
)

// clocks are a set of perf events that tick at one period of CPU time. There are two kinds.
//
// Clocks on a target's threads interrupt nobody else, but add a few microseconds to each of its
// context switches, and miss a thread that lives for less than a period. Per-CPU clocks have neither
// fault, but interrupt every CPU. rate.go picks the cheaper for each target as it goes.
type clocks struct {
	events []*perf.Event
	pulses []pulse // of each event
	period time.Duration
	perCPU bool
}

// ticks returns the period as the kernel is given it. It is odd for per-CPU clocks alone, which is
// how the BPF program tells them apart.
func (k *clocks) ticks(p pulse) uint64 {
	ticks := uint64(float64(k.period) * p.perNS)
	if k.perCPU {
		return ticks | 1
	}
	return ticks &^ 1
}

// addClock starts a clock on a thread, on one CPU or on all, and does nothing if the thread has gone.
func (c *Collector) addClock(k *clocks, tid int, inherit bool) error {
	cpus := c.cpus
	if c.sampler != nil && !k.perCPU {
		cpus = []int{perf.AnyCPU}
	}
	for _, p := range c.pulses {
		attr := p.attr()
		attr.SetSamplePeriod(k.ticks(p))
		attr.Options.Disabled, attr.Options.Inherit = true, inherit
		if c.sampler == nil {
			announceChanges(&attr)
		} else if !p.branches { // hardware that records user branches has nothing to say of the kernel
			attr.Options.ExcludeKernel, attr.Options.ExcludeIdle = false, true
		}
		for _, cpu := range cpus {
			if !p.runsOn(cpu) {
				continue
			}
			event, err := perf.Open(&attr, tid, cpu, nil)
			if errors.Is(err, unix.ESRCH) || errors.Is(err, unix.ENODEV) { // the CPU has gone offline
				continue
			}
			if err != nil {
				return explainPerf(err)
			}
			k.events, k.pulses = append(k.events, event), append(k.pulses, p)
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

// setPeriod changes the period. That does not reach the clocks that new threads have inherited.
func (k *clocks) setPeriod(period time.Duration) {
	k.period = period
	for i, event := range k.events {
		_ = event.UpdatePeriod(k.ticks(k.pulses[i])) // fails only for a period of zero
	}
}

func (k *clocks) close() {
	if k != nil {
		closeEvents(k.events)
	}
}

func closeEvents(events []*perf.Event) {
	for _, event := range events {
		_ = event.Close() // nothing is buffered
	}
}

// setClocks gives a target the wanted period, on its own clocks or on the per-CPU ones.
func (t *Instance) setClocks(perCPU bool) error {
	m := &t.meter
	if !perCPU && t.clocks != nil && !t.stale && !m.regrouped {
		t.clocks.setPeriod(t.wanted)
		t.period = t.wanted
		return nil
	}
	var opened *clocks
	if !perCPU {
		var err error
		if opened, err = t.openThreadClocks(t.wanted); err != nil {
			return err
		}
	}
	// The old clocks go only now, so that no fork or mapping goes unannounced in between.
	t.clocks.close()
	if perCPU || t.clocks == nil || m.regrouped {
		// Counters tax context switches as a thread's clock does, so they come and go together.
		m.counters.addTo(&m.detail)
		m.counters.close()
		if m.counters = nil; !perCPU {
			m.counters = t.openCounters()
		}
	}
	t.clocks, t.period, t.stale, m.regrouped = opened, t.wanted, false, false
	return nil
}

// openThreadClocks starts a clock on each of a target's threads. A thread made meanwhile may not have
// inherited one, so it lists them again until nothing is new.
func (t *Instance) openThreadClocks(period time.Duration) (*clocks, error) {
	const rounds = 4
	k, c := &clocks{period: period}, t.collector
	// The BPF transport hears of new threads without a clock on them, so it can leave some out.
	all := t.spec.Thread == "" || c.sampler == nil
	opened := map[int]bool{}
	for round, before := 0, -1; round < rounds && len(opened) > before; round++ {
		before = len(opened)
		for _, p := range t.processes {
			for _, thread := range p.threads() {
				tid := thread.PID
				if opened[tid] || !all && !p.watches(tid) {
					continue
				}
				opened[tid] = true
				if err := c.addClock(k, tid, all); err != nil {
					k.close()
					return nil, err
				}
			}
		}
	}
	return k, nil
}

// setSharedClocks runs the per-CPU clocks as fast as the hungriest target that uses them wants, and
// tells the BPF program what share of their samples each target takes.
func (c *Collector) setSharedClocks() {
	period := time.Duration(math.MaxInt64)
	for _, t := range c.targets {
		if t.clocks == nil {
			period = min(period, t.wanted)
		}
	}
	switch {
	case period == math.MaxInt64:
		c.shared.close()
		c.shared = nil
	case c.shared == nil:
		c.shared = &clocks{period: period, perCPU: true}
		if err := c.addClock(c.shared, perf.AllThreads, false); err != nil {
			c.noteCPUFailure(err)
		}
	case c.shared.period != period:
		c.shared.setPeriod(period)
	}
	for _, t := range c.targets {
		var stride time.Duration
		if t.clocks == nil {
			stride = (t.wanted + period/2) / period
			t.period = stride * period
		}
		atomic.StoreUint32(&t.shared.Stride, uint32(stride))
	}
}
