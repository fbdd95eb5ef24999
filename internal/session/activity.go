package session

import (
	"slices"
	"time"

	"phased/word/profile"
)

// A target is idle once it has used less than the first share of a core for a whole window, and until
// it uses more than the second. A server's housekeeping stays under both.
const (
	idleBelow = 0.01
	busyAbove = 0.02
)

// activity tells an idle target from a busy one by its CPU time.
type activity struct {
	window    time.Duration
	readings  []cpuReading // the first is the last one before the window
	idle      bool
	announced bool
}

type cpuReading struct {
	time, cpu time.Duration
	lastRan   time.Duration // when the target was last seen to run, but no earlier than the reading before
}

// add takes a reading and the time of the latest sample, and reports whether the target is idle and since when.
func (a *activity) add(u profile.Usage, sampled time.Duration) (since time.Duration, idle bool) {
	if n := len(a.readings); n == 0 {
		a.readings = append(a.readings, cpuReading{u.Time, u.CPU, u.Time})
	} else if before := a.readings[n-1].time; u.Time-before >= a.window/100 {
		a.readings = append(a.readings, cpuReading{u.Time, u.CPU, max(sampled, before)})
	}
	for len(a.readings) > 1 && u.Time-a.readings[1].time >= a.window {
		a.readings = a.readings[1:]
	}
	first, limit := a.readings[0], idleBelow
	if a.idle {
		limit = busyAbove
	}
	elapsed := u.Time - first.time
	a.idle = elapsed >= a.window && float64(u.CPU-first.cpu) < limit*float64(a.window)*max(1, float64(elapsed)/float64(2*a.window))
	return first.lastRan, a.idle
}

// busyUntil returns the time before which idleness can no longer prove to have begun.
func (a *activity) busyUntil() time.Duration {
	for _, r := range slices.Backward(a.readings) {
		if float64(a.readings[len(a.readings)-1].cpu-r.cpu) >= idleBelow*float64(a.window) {
			return r.time
		}
	}
	return 0
}
