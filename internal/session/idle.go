package session

import (
	"slices"
	"time"

	"phased/word/profile"
)

// An instance becomes idle when it uses less than idleBelow of a core for a whole window, and stays
// idle until it uses more than busyAbove. A server's background work stays under both.
const (
	idleBelow = 0.01
	busyAbove = 0.02
)

// An idleTracker tells an idle instance from a busy one by its CPU time.
type idleTracker struct {
	window    time.Duration
	readings  []cpuReading // those in the window, and the last one before it
	idle      bool
	announced bool // the idle event has been sent
}

type cpuReading struct {
	time, cpu time.Duration
	lastRan   time.Duration // the time of the latest sample or of the previous reading, whichever is later
}

// add takes a reading and the time of the latest sample. It reports whether the instance is idle, and since when.
func (t *idleTracker) add(u profile.Usage, sampled time.Duration) (since time.Duration, idle bool) {
	if n := len(t.readings); n == 0 {
		t.readings = append(t.readings, cpuReading{u.Time, u.CPU, u.Time})
	} else if before := t.readings[n-1].time; u.Time-before >= t.window/100 {
		t.readings = append(t.readings, cpuReading{u.Time, u.CPU, max(sampled, before)})
	}
	for len(t.readings) > 1 && u.Time-t.readings[1].time >= t.window {
		t.readings = t.readings[1:]
	}
	first, limit := t.readings[0], idleBelow
	if t.idle {
		limit = busyAbove
	}
	elapsed := u.Time - first.time
	t.idle = elapsed >= t.window && float64(u.CPU-first.cpu) < limit*float64(t.window)*max(1, float64(elapsed)/float64(2*t.window))
	return first.lastRan, t.idle
}

// busyUntil returns the time up to which the instance was certainly busy, whatever later readings show.
func (t *idleTracker) busyUntil() time.Duration {
	for _, r := range slices.Backward(t.readings) {
		if float64(t.readings[len(t.readings)-1].cpu-r.cpu) >= idleBelow*float64(t.window) {
			return r.time
		}
	}
	return 0
}
