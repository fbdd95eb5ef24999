package collector

import (
	"time"

	"github.com/prometheus/procfs"

	"phased/internal/profile"
)

// isCrowded reports whether the target has too many threads to read each one.
func (t *Target) isCrowded() bool { return t.meter.threads > maxThreadClocks && t.spec.Thread == "" }

// threadsToRead returns the watched threads. Of a crowd it returns only those that have been sampled
// since the last call.
func (t *Target) threadsToRead() (threads procfs.Procs, all bool) {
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

// readSchedules counts the context switches of the watched threads, and their CPU time if they are
// not all of their processes' threads.
func (t *Target) readSchedules() {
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
			if t.spec.Thread != "" {
				m.cpu += time.Duration(now.RunningNanoseconds - before.RunningNanoseconds)
			}
		}
	}
	m.schedules, m.complete = schedules, all
}

func (t *Target) readDetail() {
	m := &t.meter
	if t.spec.Thread == "" {
		t.readSchedules()
	}
	// A child's figures pass to its parent when it is reaped, so the sum covers those that have ended.
	var totals profile.Detail
	m.threads = 0
	for _, stat := range t.stats() {
		m.threads += stat.NumThreads
		totals.User += clockTicks(stat.UTime + uint(stat.CUTime))
		totals.Kernel += clockTicks(stat.STime + uint(stat.CSTime))
		totals.Faults += uint64(stat.MinFlt + stat.MajFlt + stat.CMinFlt + stat.CMajFlt)
	}
	if m.detailed.at != 0 {
		m.detail.User += max(0, totals.User-m.totals.User)
		m.detail.Kernel += max(0, totals.Kernel-m.totals.Kernel)
		m.detail.Faults += totals.Faults - min(totals.Faults, m.totals.Faults)
	}
	m.totals = totals
	m.counters.addTo(&m.detail)
}

// stats returns the figures of the target's processes, or of its watched threads alone.
func (t *Target) stats() []procfs.ProcStat {
	var stats []procfs.ProcStat
	if t.spec.Thread == "" {
		for pid := range t.processes {
			if stat, err := readStat(pid); err == nil {
				stats = append(stats, stat)
			}
		}
		return stats
	}
	for _, thread := range t.watchedThreads() {
		if stat, err := thread.Stat(); err == nil {
			stat.NumThreads, stat.CUTime, stat.CSTime, stat.CMinFlt, stat.CMajFlt = 1, 0, 0, 0, 0 // these are the process's
			stats = append(stats, stat)
		}
	}
	return stats
}

// clockTicks converts from USER_HZ, which is 100 on every architecture that phased runs on.
func clockTicks(ticks uint) time.Duration { return time.Duration(ticks) * 10 * time.Millisecond }
