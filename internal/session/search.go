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

// search looks at the processes that may have come to match since the last round.
func (w *Monitor) search(now time.Time) {
	pids := slices.Collect(maps.Keys(w.appeared))
	polling := w.needsPolling()
	if !polling {
		w.activity = nil
	} else if w.activity == nil {
		w.activity, w.nextScan = discover.NewActivity(), now
	}
	if w.alarm != nil && !now.Before(w.nextPoll) {
		pids, w.again, w.alarm = append(pids, w.again...), nil, nil
		if polling {
			pids = append(pids, w.activity.Since()...)
		}
	}
	// An exec is announced before its arguments are set, and a link may have moved just before it.
	w.again = slices.AppendSeq(w.again, maps.Keys(w.appeared))
	if w.alarm == nil && (polling || len(w.again) > 0) {
		w.nextPoll, w.alarm = now.Add(pollInterval), time.AfterFunc(pollInterval, func() { w.Do(func() {}) })
	}
	if now.Before(w.nextScan) {
		slices.Sort(pids)
		w.consider(slices.Compact(pids))
	} else {
		w.Scan()
	}
}

// needsPolling reports whether a process could come to match unannounced. Nothing announces a move
// into a cgroup, and without BPF nothing announces an exec or a rename either.
func (w *Monitor) needsPolling() bool {
	return !w.SeesHost() || slices.ContainsFunc(w.targets, func(t *Target) bool { return t.selector.Cgroup != "" || t.selector.Unit != "" })
}

// Scan looks at all processes. Run does this now and then, for those that came to match while they
// slept, and those that could not be sampled.
func (w *Monitor) Scan() {
	began, soonest := time.Now(), time.Second
	for _, t := range w.targets {
		t.forgetFailures()
	}
	w.consider(proc.All())
	if w.SeesHost() {
		soonest = 5 * time.Second
	}
	w.nextScan = time.Now().Add(min(time.Minute, max(soonest, 500*time.Since(began))))
}

func (w *Monitor) consider(pids []int) {
	for _, found := range matchProcesses(slices.DeleteFunc(pids, w.Has), w.targets) {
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
