package collector

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"phased/internal/proc"
	"phased/word/profile"

	"golang.org/x/sys/unix"
)

// machineCheck is how often to look for the changes to the machine that no record announces.
const machineCheck = 2 * time.Second

func (c *Collector) followMachine(now time.Duration) {
	c.followSuspend(now)
	if c.sampler != nil && atomic.LoadUint32(&c.sampler.Host.HotplugSteps) != c.hotplugSteps {
		c.reopenCPUs(now)
	}
	elapsed := now - c.machineChecked
	if elapsed < machineCheck {
		return
	}
	c.machineChecked = now
	c.costs.recalibrate(now)
	c.followRateLimit(now, elapsed)
	c.warnIfFull()
	if cpus, _ := onlineCPUs(); !slices.Equal(cpus, c.cpus) || c.cpusFailed {
		c.reopenCPUs(now)
	}
}

// timeSuspended returns how long the machine has been suspended since it booted.
func timeSuspended() time.Duration {
	sinceBoot, _ := proc.ReadClock(unix.CLOCK_BOOTTIME)
	return sinceBoot - monotonic()
}

func (c *Collector) followSuspend(now time.Duration) {
	const jitter = 100 * time.Millisecond // the two clocks are not read at the same instant
	if timeSuspended()-c.suspended < jitter {
		return
	}
	c.suspended = timeSuspended()
	for _, t := range c.targets {
		t.gap(now, 0, profile.Suspended)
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

// reopenCPUs opens again all that is bound to a CPU, since the kernel ends it when the CPU goes offline.
// If that fails, it is tried again at the next check of the machine.
func (c *Collector) reopenCPUs(now time.Duration) {
	if c.sampler != nil {
		c.hotplugSteps = atomic.LoadUint32(&c.sampler.Host.HotplugSteps)
	}
	reason := "cpu hotplug"
	if c.cpusFailed {
		reason = "cpu unwatched"
	}
	c.noteCPUFailure(c.reopenRings())
	c.shared.close()
	c.shared = nil
	for _, t := range c.targets {
		t.gap(now, 0, reason)
		t.meter.regrouped = true
		t.rescan() // what happened on some CPU was not announced
	}
}

func (c *Collector) reopenRings() error {
	cpus, err := onlineCPUs()
	if err != nil {
		return err
	}
	opened, err := openRings(cpus, c.sampler != nil, c.source == profile.LBR)
	if err != nil {
		return explainPerf(err)
	}
	err = errors.Join(c.rings.close(), c.alarm.watch(opened.descriptors()))
	c.cpus, c.rings = cpus, opened
	return err
}

// noteCPUFailure takes the result of opening events on each CPU. It warns of each cause once.
func (c *Collector) noteCPUFailure(err error) {
	// A CPU that is on its way out is still listed as online.
	if c.cpusFailed = err != nil; err != nil && !errors.Is(err, unix.ENODEV) && err.Error() != c.cpuWarning {
		c.cpuWarning = err.Error()
		c.options.Warn(err)
	}
}
