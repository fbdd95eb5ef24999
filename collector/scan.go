package collector

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"phased/internal/proc"
	"phased/internal/proc/stall"
	"phased/internal/symbols/addrspace"
)

// Add brings processes and their descendants into a target. It fails only if none can be added.
func (t *Instance) Add(pids []int) error {
	var failure error
	added := false
	for _, pid := range pids {
		if err := t.adopt(pid); err != nil {
			failure = err
		} else {
			added = true
		}
	}
	if !added {
		return failure
	}
	t.adoptDescendants()
	return nil
}

// Has reports whether a process is part of any target.
func (c *Collector) Has(pid int) bool { return c.processes[pid] != nil }

// Has reports whether a process is part of the target.
func (t *Instance) Has(pid int) bool { return t.processes[pid] != nil }

func (t *Instance) adopt(pid int) error {
	c := t.collector
	if p := c.processes[pid]; p != nil {
		if p.target == t {
			return nil
		}
		return fmt.Errorf("process %d is already part of target %q", pid, p.target.spec.Name)
	}
	p := t.join(pid)
	p.awaitingExec = t.spec.AwaitExec && slices.Contains(t.spec.PIDs, pid)
	// It becomes a member first, so that no child forked during the scan is missed.
	if c.sampler != nil {
		if err := c.sampler.Add(pid, p.member()); err != nil {
			p.forget()
			return fmt.Errorf("cannot follow process %d, as too many are followed already: %w", pid, err)
		}
	}
	if err := p.scan(); err != nil {
		p.leave()
		return explainProcess(pid, err)
	}
	p.cpu, _ = proc.CPUTime(pid)
	t.stale, t.meter.regrouped = true, true
	return nil
}

// adoptDescendants finds the descendants that were forked before their parents joined.
func (t *Instance) adoptDescendants() {
	for queue := t.pids(); len(queue) > 0; queue = queue[1:] {
		for _, child := range children(queue[0]) {
			if child != os.Getpid() && !t.collector.Has(child) && t.adopt(child) == nil {
				queue = append(queue, child)
			}
		}
	}
}

func (t *Instance) pids() []int {
	pids := make([]int, 0, len(t.processes))
	for pid := range t.processes {
		pids = append(pids, pid)
	}
	return pids
}

// rescan reads the target again from /proc, for when records may have been missed.
func (t *Instance) rescan() {
	t.unsure = false
	for _, p := range t.processes {
		if p.scan() != nil {
			p.forget()
		}
	}
	t.adoptDescendants()
}

// ranSinceScan can miss a thread that woke less than a tick ago.
func (t *Instance) ranSinceScan() bool {
	for pid, p := range t.processes {
		if cpu, ok := proc.CPUTime(pid); !ok || cpu != p.cpuAtScan {
			return true
		}
	}
	return false
}

// scan reads a process's mappings and threads. It fails if the process has ended.
func (p *process) scan() error {
	now := monotonic()
	p.cpuAtScan, _ = proc.CPUTime(p.pid)
	stat, err := proc.Stat(p.pid)
	if err != nil {
		return err
	}
	if hasEnded(stat) || p.started != 0 && p.started != stat.Starttime {
		return unix.ESRCH
	}
	// Once the first thread has exited, the process's memory shows only through the others.
	threads := p.threads()
	p.liveThread = cmp.Or(proc.LiveThread(stat), p.pid)
	if p.started == 0 && p.code == nil {
		p.counted.advance(stat) // what it used before it joined is not the target's
	}
	p.started, p.counted.parent = stat.Starttime, p.target.processes[stat.PPID]
	p.nameThreads(threads)
	p.target.meter.threads = max(p.target.meter.threads, len(threads))
	code, err := p.readCode()
	if p.unread = errors.Is(err, stall.ErrStalled); p.unread {
		p.setMappings(nil)
		return nil
	}
	if err != nil {
		return err
	}
	// A process that is on its way out has no mappings, and must be looked at again.
	p.mayHaveEnded = len(code) == 0
	p.target.meter.exits = p.target.meter.exits || p.mayHaveEnded
	p.known = now
	if !p.mayHaveEnded || p.code == nil {
		p.setMappings(code)
	}
	return nil
}

// readCode returns the executable mappings. That waits for a lock which the process can hold for ever.
func (p *process) readCode() ([]addrspace.Mapping, error) {
	type result struct {
		code []addrspace.Mapping
		err  error
	}
	thread := p.liveThread
	r, err := stall.Call(&p.target.mapsGuard, func() (r result) {
		r.code, _, r.err = addrspace.ReadMaps(thread)
		return r
	}, func(result) {})
	return r.code, cmp.Or(err, r.err)
}

func (p *process) setMappings(code []addrspace.Mapping) {
	t, old, translated := p.target, p.code, p.translations
	p.code = addrspace.New(t.methods, t.collector.objects, addrspace.Live(p.pid), &t.guard)
	p.devices, p.translations = devicesUnchecked, translations{}
	for _, m := range code {
		p.mapped(m, true)
	}
	if old != nil {
		if old.SameCode(p.code) {
			p.translations = translated
		}
		old.Close()
	}
}

func (p *process) nameThreads(threads procfs.Procs) {
	if p.watched == nil {
		return
	}
	clear(p.watched)
	for _, thread := range threads {
		if stat, err := thread.Stat(); err == nil {
			p.name(thread.PID, stat.Comm)
		}
	}
}
