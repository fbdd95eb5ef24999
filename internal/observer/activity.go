package observer

import (
	"time"

	"phased/internal/profile"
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

type cpuReading struct{ time, cpu time.Duration }

// add takes a reading, and reports whether the target is idle and since when.
func (a *activity) add(u profile.Usage) (since time.Duration, idle bool) {
	if n := len(a.readings); n == 0 || u.Time-a.readings[n-1].time >= a.window/100 {
		a.readings = append(a.readings, cpuReading{u.Time, u.CPU})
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
	return first.time, a.idle
}
