package collector

import (
	"cmp"
	"math/rand/v2"
	"time"

	"phased/internal/profile/record"
)

// The clocks of an instance with many threads are separate: none is inherited, so none has to be reopened, and each
// takes a new period only once it has ticked. A change of period then costs no more with 2,000 threads than with 200.
// Setting them all would also restart them all, and a thread that runs little would never reach its first tick.

// A threadClock is the separate clock of one thread.
type threadClock struct {
	clocks
	first   time.Duration // the CPU time that its first sample stands for; 0 once that has come
	earlier time.Duration // its period until setAt
	setAt   time.Duration
}

// firstPeriod is random, so that threads that share the work evenly do not all tick at once.
func firstPeriod(period time.Duration) time.Duration {
	return max(min(period, shortestPeriod), rand.N(period))
}

func (c *Collector) addThreadClock(cs *clocks, tid int) error {
	if cs.byThread[tid] != nil {
		return nil
	}
	one := &threadClock{clocks: clocks{period: firstPeriod(cs.period)}, first: cs.period}
	cs.byThread[tid] = one
	return c.addClock(&one.clocks, tid, false)
}

func (cs *clocks) areSeparate() bool { return cs != nil && cs.byThread != nil }

// followThreads opens a separate clock for a new thread, and closes that of one that has exited.
func (in *Instance) followThreads(r *record.Record) {
	switch cs := in.clocks; {
	case !cs.areSeparate():
	case r.Kind == record.Fork && in.collector.addThreadClock(cs, r.TID) != nil:
		in.meter.threadsChanged = true // all are reopened, which reports the error
	case r.Kind == record.Exit && cs.byThread[r.TID] != nil:
		cs.byThread[r.TID].close()
		delete(cs.byThread, r.TID)
	}
}

// weighSample returns the CPU time that a thread's sample stands for, and brings its separate clock up to date.
func (in *Instance) weighSample(tid int, at time.Duration) time.Duration {
	if !in.clocks.areSeparate() || in.clocks.byThread[tid] == nil {
		return in.period
	}
	one := in.clocks.byThread[tid]
	weight := cmp.Or(one.first, one.period)
	if one.first = 0; at < one.setAt {
		return one.earlier
	}
	if one.period != in.period {
		one.change(in.period)
	}
	return weight
}

func (c *threadClock) change(period time.Duration) {
	c.earlier, c.setAt = c.period, monotonic()
	c.setPeriod(period)
}

// restartSlowClocks sets some of the separate clocks that would be too long in ticking.
func (cs *clocks) restartSlowClocks() {
	const tooSlow = 8 // the detector's pace moves the period by less
	restarted := 0
	for _, one := range cs.byThread {
		if one.period > tooSlow*cs.period && restarted < manyThreads {
			one.change(firstPeriod(cs.period))
			one.first = cs.period
			restarted++
		}
	}
}
