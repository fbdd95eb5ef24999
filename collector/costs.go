package collector

import (
	"runtime"
	"slices"
	"time"
)

// costs are what sampling costs on this machine.
type costs struct {
	interrupt time.Duration // one tick of a clock, without the BPF programs
	shortest  time.Duration // the shortest period that the kernel will not throttle
	own       time.Duration // this process's CPU time at the last chargeOwnTime

	readings []time.Duration // the latest measurements of an interrupt
	nextRead time.Duration
}

// keptReadings is the number of readings in the median. Once there are most of them, one is taken a minute.
const keptReadings = 5

// recalibrate measures an interrupt again when a reading is due. On a busy machine a reading can be several times too
// high, which would otherwise lower the sampling rate for good.
func (c *costs) recalibrate(now time.Duration, triggers []trigger) {
	if now < c.nextRead {
		return
	}
	_ = c.calibrate(triggers) // on failure the earlier readings are kept
	if len(c.readings) > keptReadings/2 {
		c.nextRead = now + time.Minute
	}
}

// addReading records a reading, and sets the cost of an interrupt to the median of the latest ones.
func (c *costs) addReading(interrupt time.Duration) {
	c.readings = append(c.readings[max(0, len(c.readings)-keptReadings+1):], interrupt)
	c.interrupt = slices.Sorted(slices.Values(c.readings))[(len(c.readings)-1)/2]
}

// contextSwitch returns what a per-thread clock adds when its thread sleeps and wakes. Like an interrupt, this
// consists mostly of programming the timer or the counter, so it is estimated from an interrupt's cost.
func (c *costs) contextSwitch() time.Duration { return c.interrupt / 3 }

// calibrate reads the cost of an interrupt from the gaps that a fast clock leaves in a busy loop on this thread.
func (c *costs) calibrate(triggers []trigger) error {
	const (
		period   = 200 * time.Microsecond
		ticks    = 16
		smallest = 500 * time.Nanosecond // gaps below this are the loop's own
	)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	events, err := openOnThisThread(triggers, func(t trigger) uint64 { return uint64(float64(period) * t.perNS) })
	if err != nil {
		return err
	}
	defer closeEvents(events)
	gaps := append(make([]time.Duration, 0, 4*ticks), smallest)
	start := time.Now()
	for last, ran := time.Duration(0), time.Duration(0); ran < ticks*period; {
		now := time.Since(start)
		gap := now - last
		if smallest < gap && gap < period { // a longer gap means that the thread was preempted
			gaps = append(gaps, gap)
		}
		last, ran = now, ran+min(gap, period)
	}
	slices.Sort(gaps)
	lowerQuartile := gaps[max(0, len(gaps)-ticks*3/4)] // of the longest gaps, one for each tick
	c.addReading(min(lowerQuartile, period/2))
	return nil
}
