package session

import (
	"maps"
	"slices"
	"time"

	"phased/internal/proc"
	"phased/internal/proc/discover"
)

// pollInterval finds a process that lives 300 ms while half of its life is still ahead.
const pollInterval = 150 * time.Millisecond

// search matches the processes that may have started to match since the last round.
func (m *Monitor) search(now time.Time) {
	pids := slices.Collect(maps.Keys(m.appeared))
	polling := m.needsPolling()
	if !polling {
		m.activity = nil
	} else if m.activity == nil {
		m.activity, m.nextScan = discover.NewActivity(), now
	}
	if m.pollTimer != nil && !now.Before(m.nextPoll) {
		pids, m.recheck, m.pollTimer = append(pids, m.recheck...), nil, nil
		if polling {
			pids = append(pids, m.activity.Since()...)
		}
	}
	// Match each new process a second time, because an exec is announced before its arguments are set,
	// and the cached destination of a symbolic link may be out of date.
	m.recheck = slices.AppendSeq(m.recheck, maps.Keys(m.appeared))
	if m.pollTimer == nil && (polling || len(m.recheck) > 0) {
		m.nextPoll, m.pollTimer = now.Add(pollInterval), time.AfterFunc(pollInterval, func() { m.Do(func() {}) })
	}
	if now.Before(m.nextScan) {
		slices.Sort(pids)
		m.consider(slices.Compact(pids))
	} else {
		m.Scan()
	}
}

// needsPolling reports whether a process could start to match without the collector announcing it. A move
// into a cgroup is never announced, and an exec or a rename only with BPF.
func (m *Monitor) needsPolling() bool {
	return !m.ReportsExecs() || slices.ContainsFunc(m.Targets, func(t *Target) bool { return t.selector.Cgroup != "" || t.selector.Unit != "" })
}

// Scan matches all processes. Run calls it periodically, to find those that started to match while they
// slept, and to retry those that could not be sampled.
func (m *Monitor) Scan() {
	began, soonest := time.Now(), time.Second
	for _, t := range m.Targets {
		t.forgetFailures()
	}
	m.consider(proc.All())
	if m.ReportsExecs() {
		soonest = 5 * time.Second
	}
	m.nextScan = time.Now().Add(min(time.Minute, max(soonest, 500*time.Since(began))))
}

func (m *Monitor) consider(pids []int) {
	for _, found := range matchProcesses(slices.DeleteFunc(pids, m.Has), m.Targets) {
		found.target.take(found)
	}
}

// A match is a process, and the first target whose selector it meets.
type match struct {
	*discover.Process
	target *Target
	group  string // the cgroup whose processes form one instance, if the selector names cgroups
}

// matchProcesses returns the processes that match a target, parents before their children.
func matchProcesses(pids []int, targets []*Target) (found []match) {
	for _, pid := range pids {
		process := discover.Look(pid)
		for _, t := range targets {
			if !t.isOpen() {
				continue
			}
			if group, ok := t.selector.Match(process); ok {
				found = append(found, match{process, t, group})
				break
			}
			t.noteNearMiss(process)
		}
	}
	slices.SortFunc(found, func(a, b match) int { return discover.OldestFirst(a.Process, b.Process) })
	return found
}
