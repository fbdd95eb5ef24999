package collector

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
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
	c.costs.recalibrate(now, c.triggers)
	if c.source == profile.LBR && c.sampler != nil {
		c.hostSwitches.read(elapsed)
	}
	c.followRateLimit(now, elapsed)
	c.warnIfFull()
	if cpus, _ := onlineCPUs(); !slices.Equal(cpus, c.cpus) || c.cpusFailed {
		c.reopenCPUs(now)
	}
}

// timeSuspended returns how long the machine has been suspended since it booted.
func timeSuspended() time.Duration { return readClock(unix.CLOCK_BOOTTIME) - monotonic() }

func (c *Collector) followSuspend(now time.Duration) {
	const jitter = 100 * time.Millisecond // the two clocks are not read at the same instant
	if timeSuspended()-c.suspended < jitter {
		return
	}
	c.suspended = timeSuspended()
	for _, in := range c.instances {
		in.gap(now, 0, profile.Suspended)
	}
}

func (c *Collector) warnIfFull() {
	full := c.sampler != nil && len(c.processes) >= c.sampler.Capacity()
	if full && !c.full {
		c.options.Warn(fmt.Errorf("cannot follow more than %d processes, so any others go unsampled: choose a narrower target", c.sampler.Capacity()))
	}
	c.full = full
}

// shortestAllowed returns twice the period at which the kernel starts to throttle.
func shortestAllowed() time.Duration {
	return 2 * time.Second / time.Duration(max(1, readNumber("/proc/sys/kernel/perf_event_max_sample_rate", 100_000)))
}

// followRateLimit slows sampling when the kernel's limit falls. A per-thread clock that runs a BPF program has no ring
// for throttle records, so its lost samples are reported as an upper estimate.
func (c *Collector) followRateLimit(now, elapsed time.Duration) {
	c.costs.shortest = shortestAllowed()
	limit := c.costs.shortest / 2
	for _, in := range c.instances {
		if c.sampler != nil && in.clocks != nil && in.period < limit {
			cpu := in.meter.cores * float64(min(elapsed, now-in.account.began))
			if lost := uint64(cpu/float64(in.period) - cpu/float64(limit)); lost > 0 {
				in.gap(now, lost, "throttled")
			}
		}
	}
}

// reopenCPUs reopens all events that are bound to a CPU, since the kernel ends them when the CPU goes offline. After a
// failure, the next check of the machine tries again.
func (c *Collector) reopenCPUs(now time.Duration) {
	if c.sampler != nil {
		c.hotplugSteps = atomic.LoadUint32(&c.sampler.Host.HotplugSteps)
	}
	reason := "cpu hotplug"
	if c.cpusFailed {
		reason = "cpu unwatched"
	}
	c.noteCPUFailure(c.reopenRings())
	c.cpuClocks.close()
	c.cpuClocks = nil
	for _, in := range c.instances {
		in.gap(now, 0, reason)
		in.meter.threadsChanged, in.cpus = true, in.findCPUs()
		in.rescan() // changes on some CPU went unrecorded
	}
}

func (c *Collector) reopenRings() error {
	cpus, err := onlineCPUs()
	if err != nil {
		return err
	}
	opened, err := c.openRings(cpus)
	if err != nil {
		return err
	}
	err = errors.Join(c.rings.close(), c.alarm.watch(opened.descriptors()))
	c.cpus, c.rings = cpus, opened
	return err
}

// noteCPUFailure records whether opening the per-CPU events failed. It does not repeat a warning.
func (c *Collector) noteCPUFailure(err error) {
	// A CPU that is on its way out is still listed as online.
	if c.cpusFailed = err != nil; err != nil && !errors.Is(err, unix.ENODEV) && err.Error() != c.cpuWarning {
		c.cpuWarning = err.Error()
		c.options.Warn(err)
	}
}

func readClock(id int32) time.Duration {
	value, _ := proc.ReadClock(id) // only another process's clock can fail
	return value
}

func monotonic() time.Duration { return readClock(unix.CLOCK_MONOTONIC) }

// ownTime returns the CPU time that this process has used.
func ownTime() time.Duration { return readClock(unix.CLOCK_PROCESS_CPUTIME_ID) }

func onlineCPUs() ([]int, error) { return readCPUList("/sys/devices/system/cpu/online") }

// readCPUList reads a list such as "0-3,8".
func readCPUList(path string) ([]int, error) {
	text, err := proc.ReadFile(path, make([]byte, 4096))
	if err != nil {
		return nil, fmt.Errorf("list the CPUs (is /sys mounted?): %w", err)
	}
	var cpus []int
	for span := range strings.SplitSeq(strings.TrimSpace(string(text)), ",") {
		from, to, _ := strings.Cut(span, "-")
		first, err1 := strconv.Atoi(from)
		last, err2 := strconv.Atoi(cmp.Or(to, from))
		if err := errors.Join(err1, err2); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		for cpu := first; cpu <= last; cpu++ {
			cpus = append(cpus, cpu)
		}
	}
	return cpus, nil
}

// readNumber returns the number in one of the kernel's files, or fallback if the file cannot be read.
func readNumber(path string, fallback int) int {
	text, _ := proc.ReadFile(path, make([]byte, 32))
	value, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return fallback
	}
	return value
}
