package collector

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"phased/internal/profile"
)

// machineCheck is how often to look for the changes to the machine that no record announces.
const machineCheck = 2 * time.Second

func (c *Collector) followMachine(now time.Duration) {
	elapsed := now - c.machineChecked
	if elapsed < machineCheck {
		return
	}
	c.machineChecked = now
	c.costs.recalibrate(now)
	c.followRateLimit(now, elapsed)
	c.warnIfFull()
	if err := c.followCPUs(); err != nil {
		c.options.Warn(err)
	}
}

func (c *Collector) warnIfFull() {
	full := c.sampler != nil && len(c.processes) >= c.sampler.Capacity()
	if full && !c.full {
		c.options.Warn(fmt.Errorf("cannot follow more than %d processes, so any others go unsampled: choose a narrower target", c.sampler.Capacity()))
	}
	c.full = full
}

// shortestAllowed returns a period that the kernel will not throttle, with a margin of two.
func shortestAllowed() time.Duration {
	return 2 * time.Second / time.Duration(max(1, readNumber("/proc/sys/kernel/perf_event_max_sample_rate", 100_000)))
}

// followRateLimit slows down when the kernel's limit falls. A thread's clock that runs a BPF program
// has no ring in which to say that it was throttled, so its loss is an estimate, and an upper one.
func (c *Collector) followRateLimit(now, elapsed time.Duration) {
	c.costs.shortest = shortestAllowed()
	limit := c.costs.shortest / 2
	for _, t := range c.targets {
		if c.sampler != nil && t.clocks != nil && t.period < limit {
			cpu := t.meter.cores * float64(min(elapsed, now-t.ledger.began))
			if lost := uint64(cpu/float64(t.period) - cpu/float64(limit)); lost > 0 {
				t.gap(now, lost, "throttled")
			}
		}
	}
}

// followCPUs opens again all that is bound to a CPU, when one has come or gone.
func (c *Collector) followCPUs() error {
	cpus, err := onlineCPUs()
	if err != nil || slices.Equal(cpus, c.cpus) {
		return err
	}
	c.cpus = cpus
	opened, err := openRings(cpus, c.sampler != nil, c.source == profile.LBR)
	if err != nil {
		return explainPerf(err)
	}
	c.shared.close()
	err = errors.Join(c.rings.close(), c.alarm.watch(opened.descriptors()))
	c.rings, c.shared = opened, nil
	for _, t := range c.targets {
		t.meter.regrouped = true
		t.rescan() // what happened on a new CPU was not announced
	}
	return err
}
