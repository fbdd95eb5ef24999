package collector

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"phased/internal/proc"
	"phased/internal/proc/stall"
	"phased/internal/symbols/addrspace"
)

// Add brings processes and their descendants into an instance. It fails only if none can be added.
func (in *Instance) Add(pids []int) error {
	var failure error
	added := false
	for _, pid := range pids {
		if err := in.adopt(pid); err != nil {
			failure = err
		} else {
			added = true
		}
	}
	if !added {
		return failure
	}
	in.adoptDescendants()
	return nil
}

// Has reports whether a process is part of any instance.
func (c *Collector) Has(pid int) bool { return c.processes[pid] != nil }

// Has reports whether a process is part of the instance.
func (in *Instance) Has(pid int) bool { return in.processes[pid] != nil }

func (in *Instance) adopt(pid int) error {
	c := in.collector
	if p := c.processes[pid]; p != nil {
		if p.instance == in {
			return nil
		}
		return fmt.Errorf("process %d is already part of target %q", pid, p.instance.spec.Name)
	}
	p := in.join(pid)
	p.awaitingExec = in.spec.AwaitExec && slices.Contains(in.spec.PIDs, pid)
	// The process becomes a member first, so that no child forked during the scan is missed.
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
	if len(in.processes) <= checkedAtOnce {
		p.checkDevices()
	}
	p.cpu, _ = proc.CPUTime(pid)
	in.clocksStale, in.meter.threadsChanged = true, true
	return nil
}

// adoptDescendants finds the descendants that were forked before their parents joined.
func (in *Instance) adoptDescendants() {
	for queue := slices.Collect(maps.Keys(in.processes)); len(queue) > 0; queue = queue[1:] {
		for _, child := range children(queue[0]) {
			if child != os.Getpid() && !in.collector.Has(child) && in.adopt(child) == nil {
				queue = append(queue, child)
			}
		}
	}
}

// rescan reads the instance again from /proc, for when records may have been missed.
func (in *Instance) rescan() {
	in.needsRescan = false
	for _, p := range in.processes {
		if p.scan() != nil {
			p.forget()
		}
	}
	in.adoptDescendants()
}

// ranSinceScan reports whether any process has used CPU time. It can miss a thread that woke within the last tick.
func (in *Instance) ranSinceScan() bool {
	for pid, p := range in.processes {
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
	threads := proc.Threads(p.pid)
	p.liveThread = cmp.Or(proc.LiveThread(stat), p.pid)
	if p.started == 0 && p.space == nil {
		p.counted.advance(stat) // usage from before the process joined is not the instance's
	}
	p.started, p.counted.parent = stat.Starttime, p.instance.processes[stat.PPID]
	p.nameThreads(threads)
	p.instance.meter.threads = max(p.instance.meter.threads, len(threads))
	code, err := p.readCode()
	if p.mapsUnread = errors.Is(err, stall.ErrStalled); p.mapsUnread {
		p.setMappings(nil)
		return nil
	}
	if err != nil {
		return err
	}
	// A process that is on its way out has no mappings, and must be looked at again.
	p.mayHaveEnded = len(code) == 0
	p.instance.meter.exits = p.instance.meter.exits || p.mayHaveEnded
	p.scannedAt = now
	if !p.mayHaveEnded || p.space == nil {
		p.setMappings(code)
	}
	return nil
}

// readCode returns the executable mappings. Reading them takes a lock that the process can hold for ever.
func (p *process) readCode() ([]addrspace.Mapping, error) {
	type result struct {
		mappings, data []addrspace.Mapping
		err            error
	}
	thread := p.liveThread
	r, err := stall.Call(&p.instance.mapsLimiter, func() (r result) {
		r.mappings, r.data, r.err = addrspace.ReadMaps(thread)
		return r
	}, func(result) {})
	for _, m := range r.data {
		p.noteData(m)
	}
	return r.mappings, cmp.Or(err, r.err)
}

func (p *process) setMappings(code []addrspace.Mapping) {
	in, old := p.instance, p.space
	p.runtime, p.searchedFiles = nil, 0
	p.space = addrspace.New(in.methods, in.collector.objects, addrspace.Live(p.pid), &in.fileLimiter)
	p.devices, p.translations = devicesUnchecked, translations{}
	for _, m := range code {
		p.mapped(m, true)
	}
	if old != nil {
		old.Close()
	}
}

func (p *process) nameThreads(threads []proc.Thread) {
	if clear(p.threadNames); p.watched == nil {
		return
	}
	clear(p.watched)
	for _, thread := range threads {
		if stat, err := thread.Stat(); err == nil {
			p.setThreadName(thread.TID, stat.Comm)
		}
	}
}

var hasChildrenFile = sync.OnceValue(func() bool {
	_, err := os.Stat("/proc/thread-self/children")
	return err == nil
})

// children returns the processes whose parent is pid.
func children(pid int) []int {
	if !hasChildrenFile() {
		return searchChildren(pid)
	}
	if stat, err := proc.Stat(pid); err == nil && stat.NumThreads > manyThreads {
		return searchChildren(pid)
	}
	var found []int
	for _, thread := range proc.Threads(pid) {
		text, _ := os.ReadFile(thread.Path("children")) // the thread may have exited
		for field := range strings.FieldsSeq(string(text)) {
			if child, err := strconv.Atoi(field); err == nil {
				found = append(found, child)
			}
		}
	}
	return found
}

// searchChildren checks the parent of every process. It works without CONFIG_PROC_CHILDREN, and is quicker than
// reading the children of very many threads.
func searchChildren(pid int) []int {
	var found []int
	for _, other := range proc.All() {
		if stat, err := proc.Stat(other); err == nil && stat.PPID == pid {
			found = append(found, other)
		}
	}
	return found
}
