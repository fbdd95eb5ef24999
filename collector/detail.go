package collector

import (
	"time"

	"github.com/prometheus/procfs"

	"phased/internal/proc"
	"phased/word/profile"
)

// isCrowded reports whether the target has too many threads to read each one.
func (t *Instance) isCrowded() bool { return t.meter.threads > maxThreadClocks && t.spec.Thread == "" }

// threadsToRead returns the watched threads. Of a crowd it returns only those that have been sampled
// since the last call.
func (t *Instance) threadsToRead() (threads procfs.Procs, all bool) {
	defer clear(t.meter.active)
	if !t.isCrowded() {
		return t.watchedThreads(), true
	}
	for tid := range t.meter.active {
		if thread, err := procfs.NewProc(tid); err == nil {
			threads = append(threads, thread)
		}
	}
	return threads, false
}

// readSchedules counts the context switches of the watched threads since the last call, and returns the
// CPU time of those that it counted.
func (t *Instance) readSchedules() (ran time.Duration) {
	m := &t.meter
	threads, all := t.threadsToRead()
	schedules := make(map[int]procfs.ProcSchedstat, len(threads))
	for _, thread := range threads {
		now, err := thread.Schedstat()
		if err != nil {
			continue
		}
		schedules[thread.PID] = now
		before, known := m.schedules[thread.PID]
		if (known || m.complete && all) && now.RunTimeslices >= before.RunTimeslices {
			m.detail.Switches += now.RunTimeslices - before.RunTimeslices
			ran += time.Duration(now.RunningNanoseconds - before.RunningNanoseconds)
		}
	}
	m.schedules, m.complete = schedules, all
	return ran
}

// readDetail brings the running totals up to date, and returns them.
func (t *Instance) readDetail() profile.Detail {
	m := &t.meter
	m.threads = 0
	m.counters.addTo(&m.detail)
	if t.spec.Thread != "" {
		t.readThreadDetail()
		return m.detail
	}
	var used time.Duration
	for pid, p := range t.processes {
		if stat, err := proc.Stat(pid); err == nil {
			m.threads += stat.NumThreads
			more := p.counted.advance(stat)
			more.addTo(&m.detail)
			used += more.user + more.kernel
		}
	}
	// A child that lived and died between two readings shows only in its parent's figures.
	m.cpu = max(m.cpu, m.detail.User+m.detail.Kernel-time.Duration(2*len(t.processes))*clockTicks(1))

	// The switches of threads that have exited, or that were not read, are missing from the count.
	unread := used - t.readSchedules()
	detail := m.detail
	if unread > used/10+clockTicks(2) {
		detail.Switches = profile.Uncounted
	}
	return detail
}

// readThreadDetail serves a target that is only some of its processes' threads.
func (t *Instance) readThreadDetail() {
	m := &t.meter
	totals := map[int]resources{}
	for _, thread := range t.watchedThreads() {
		if stat, err := thread.Stat(); err == nil {
			totals[thread.PID] = ownResources(stat)
			if before, known := m.threadTotals[thread.PID]; known {
				before.raise(totals[thread.PID]).addTo(&m.detail)
			}
		}
	}
	m.threads, m.threadTotals = len(totals), totals
}

// resources are running totals from /proc/PID/stat.
type resources struct {
	user, kernel time.Duration
	faults       uint64
}

func ownResources(stat procfs.ProcStat) resources {
	return resources{clockTicks(stat.UTime), clockTicks(stat.STime), uint64(stat.MinFlt + stat.MajFlt)}
}

func (r resources) plus(other resources) resources {
	return resources{r.user + other.user, r.kernel + other.kernel, r.faults + other.faults}
}

func (r resources) addTo(d *profile.Detail) {
	d.User, d.Kernel, d.Faults = d.User+r.user, d.Kernel+r.kernel, d.Faults+r.faults
}

// raise brings the totals up to a new reading, and returns by how much they rose.
func (r *resources) raise(to resources) resources {
	rise := resources{max(0, to.user-r.user), max(0, to.kernel-r.kernel), to.faults - min(to.faults, r.faults)}
	*r = r.plus(rise)
	return rise
}

// counted is how much of a process's totals is already in its target's.
type counted struct {
	own, children resources
	parent        *process // nil if that is not in the target
}

// advance takes a reading, and returns what is new in it.
func (c *counted) advance(stat procfs.ProcStat) resources {
	children := resources{clockTicks(uint(stat.CUTime)), clockTicks(uint(stat.CSTime)), uint64(stat.CMinFlt + stat.CMajFlt)}
	return c.own.raise(ownResources(stat)).plus(c.children.raise(children))
}

// passToParent keeps the totals of a process that has ended from being counted again, when the kernel
// adds them to its parent's.
func (c *counted) passToParent() {
	if c.parent != nil {
		c.parent.counted.children = c.parent.counted.children.plus(c.own).plus(c.children)
		c.parent = nil
	}
}

// clockTicks converts from USER_HZ, which is 100 on every architecture that phased runs on.
func clockTicks(ticks uint) time.Duration { return time.Duration(ticks) * 10 * time.Millisecond }
