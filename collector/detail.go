package collector

import (
	"time"

	"phased/internal/proc"
	"phased/word/profile"
)

// schedulerTick is by how much the CPU time of a running thread may lag in /proc.
const schedulerTick = 4 * time.Millisecond

// hasManyThreads reports whether the instance has too many threads to read each one.
func (in *Instance) hasManyThreads() bool {
	return in.meter.threads > manyThreads && in.spec.Thread == ""
}

// threadsToRead returns the watched threads or, if there are too many, those sampled since the last call.
func (in *Instance) threadsToRead() (threads []proc.Thread, all bool) {
	if !in.hasManyThreads() {
		return in.watchedThreads(), true
	}
	for tid := range in.meter.active {
		threads = append(threads, proc.Thread{PID: tid, TID: tid}) // any thread's id leads to its process
	}
	return threads, false
}

// readSchedules adds up the watched threads' context switches since the last call, and returns their CPU time.
func (in *Instance) readSchedules() (ran time.Duration) {
	m := &in.meter
	defer clear(m.active)
	threads, all := in.threadsToRead()
	var sampled, switches float64
	schedules := make(map[int]proc.Schedule, len(threads))
	for _, thread := range threads {
		now, ok := thread.Schedule()
		if !ok {
			continue
		}
		schedules[thread.TID] = now
		before, known := m.schedules[thread.TID]
		if (known || m.complete && all) && now.Turns >= before.Turns {
			m.detail.Switches += now.Turns - before.Turns
			ran += now.Ran - before.Ran
		}
		// Samples pick threads by their CPU time, so their mean rate of switching is that of the whole instance.
		if weight := m.active[thread.TID].Seconds(); now.Turns >= before.Turns && now.Ran > before.Ran {
			sampled, switches = sampled+weight, switches+weight*float64(now.Turns-before.Turns)/max(now.Ran-before.Ran, schedulerTick).Seconds()
		}
	}
	const remembered = 0.1 // seconds of CPU time; one odd thread would otherwise decide the kind of clock
	m.switchesPerCore = (remembered*m.switchesPerCore + switches) / (remembered + sampled)
	m.schedules, m.complete = schedules, all
	return ran
}

// readDetail brings the running totals up to date, and returns them.
func (in *Instance) readDetail() profile.Detail {
	m := &in.meter
	m.threads, m.detail.Resident = 0, 0
	m.counters.addTo(&m.detail)
	if in.spec.Thread != "" {
		in.readThreadDetail()
		return m.detail
	}
	var used time.Duration
	for pid, p := range in.processes {
		if stat, err := proc.Stat(pid); err == nil {
			m.threads, m.detail.Resident = m.threads+stat.NumThreads, m.detail.Resident+stat.Resident
			more := p.counted.advance(stat)
			more.addTo(&m.detail)
			used += more.user + more.kernel
		}
	}
	// A child that lived and died between two readings shows only in its parent's figures.
	m.cpu = max(m.cpu, m.detail.User+m.detail.Kernel-time.Duration(2*len(in.processes))*clockTicks(1))

	// The switches of threads that have exited, or that were not read, are missing from the count.
	unread := used - in.readSchedules()
	detail := m.detail
	if unread > used/10+clockTicks(2) {
		detail.Switches = profile.Uncounted
	}
	return detail
}

// readThreadDetail is readDetail for an instance that samples only some threads of its processes.
func (in *Instance) readThreadDetail() {
	m := &in.meter
	totals := map[int]resources{}
	for _, thread := range in.watchedThreads() {
		if stat, err := thread.Stat(); err == nil {
			totals[thread.TID] = resourcesOf(stat.Own)
			if before, known := m.threadTotals[thread.TID]; known {
				before.raise(totals[thread.TID]).addTo(&m.detail)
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

func resourcesOf(u proc.Usage) resources {
	return resources{clockTicks(u.User), clockTicks(u.Kernel), u.Faults}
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

// counted is the part of a process's totals that has already been added to its instance's.
type counted struct {
	own, children resources
	parent        *process // nil if the parent is not in the instance
}

// advance records a reading, and returns the increase since the last one.
func (c *counted) advance(stat proc.Info) resources {
	return c.own.raise(resourcesOf(stat.Own)).plus(c.children.raise(resourcesOf(stat.Children)))
}

// passToParent prevents double counting when the kernel adds an exited process's totals to its parent's.
func (c *counted) passToParent() {
	if c.parent != nil {
		c.parent.counted.children = c.parent.counted.children.plus(c.own).plus(c.children)
		c.parent = nil
	}
}

// clockTicks converts from USER_HZ, which is 100 on every architecture that phased runs on.
func clockTicks(ticks uint64) time.Duration { return time.Duration(ticks) * 10 * time.Millisecond }
