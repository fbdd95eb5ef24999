package collector

import (
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"phased/internal/proc"
)

// isolatedCPUs returns the CPUs that the kernel's command line shields from interruptions.
func isolatedCPUs() []int {
	// Either file may be absent, or hold no list.
	isolated, _ := readCPUList("/sys/devices/system/cpu/isolated")
	tickless, _ := readCPUList("/sys/devices/system/cpu/nohz_full")
	return append(isolated, tickless...)
}

// followAffinity keeps the instance's CPUs up to date, as often as is cheap.
func (in *Instance) followAffinity(now time.Duration) {
	if in.collector.sampler != nil && in.meter.affinity.due(now, 250*time.Millisecond, 2000) {
		in.meter.affinity.measure(now, func() { in.cpus = in.findCPUs() })
	}
}

// findCPUs returns the CPUs on which the instance needs per-CPU clocks.
func (in *Instance) findCPUs() []int {
	c := in.collector
	unused := slices.Clone(c.cpus)
	for pid := range in.processes {
		// A process's first thread can usually run anywhere, which saves listing the others.
		if unused = c.withoutCPUsOf(proc.Thread{PID: pid, TID: pid}, unused); len(unused) == 0 {
			return c.cpus
		}
		for _, thread := range proc.Threads(pid) {
			unused = c.withoutCPUsOf(thread, unused)
		}
	}
	return slices.DeleteFunc(slices.Clone(c.cpus), func(cpu int) bool { return slices.Contains(unused, cpu) })
}

// withoutCPUsOf deletes the CPUs on which a thread may run. An isolated CPU counts only if the thread was last on it.
func (c *Collector) withoutCPUsOf(thread proc.Thread, cpus []int) []int {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(thread.TID, &allowed); errors.Is(err, unix.ESRCH) {
		return cpus
	} else if err != nil { // the machine has more CPUs than a set holds
		return nil
	}
	if slices.ContainsFunc(c.isolated, allowed.IsSet) {
		for _, cpu := range c.isolated {
			allowed.Clear(cpu)
		}
		if stat, err := thread.Stat(); err == nil {
			allowed.Set(stat.CPU)
		}
	}
	return slices.DeleteFunc(cpus, allowed.IsSet)
}
