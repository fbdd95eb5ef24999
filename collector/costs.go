package collector

import (
	"runtime"
	"slices"
	"time"

	"github.com/elastic/go-perf"
)

// costs are what sampling costs on this machine.
type costs struct {
	interrupt time.Duration // one tick of a clock, before any work of ours
	shortest  time.Duration // the shortest period that the kernel will not throttle
	own       time.Duration // this process's CPU time, when it was last shared out

	readings []time.Duration // the latest of an interrupt
	nextRead time.Duration
}

// keptReadings are taken in quick succession at first, and then one a minute.
const keptReadings = 5

// recalibrate measures an interrupt again when that is due. On a busy machine a reading can be several
// times too high, and must not starve the samples for good.
func (c *costs) recalibrate(now time.Duration) {
	if now < c.nextRead {
		return
	}
	if interrupt, err := measureInterrupt(); err == nil { // else the earlier readings serve
		c.note(interrupt)
	}
	if len(c.readings) == keptReadings {
		c.nextRead = now + time.Minute
	}
}

// note takes a reading, and goes by the median.
func (c *costs) note(interrupt time.Duration) {
	c.readings = append(c.readings[max(0, len(c.readings)-keptReadings+1):], interrupt)
	c.interrupt = slices.Sorted(slices.Values(c.readings))[(len(c.readings)-1)/2]
}

// contextSwitch is what a thread's clock adds when the thread sleeps and wakes. Most of both costs
// lies in programming the timer, so one follows from the other.
func (c *costs) contextSwitch() time.Duration { return c.interrupt / 3 }

func calibrate() (costs, error) {
	c := costs{shortest: shortestAllowed()}
	interrupt, err := measureInterrupt()
	c.note(interrupt)
	return c, err
}

// measureInterrupt goes by the gaps that a fast clock leaves in a loop on this thread.
func measureInterrupt() (time.Duration, error) {
	const (
		period   = 200 * time.Microsecond
		ticks    = 16
		smallest = 500 * time.Nanosecond // gaps below this are the loop's own
	)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	attr := timerPulse[0].attr()
	attr.SetSamplePeriod(uint64(period))
	event, err := perf.Open(&attr, perf.CallingThread, perf.AnyCPU, nil)
	if err != nil {
		return 0, err
	}
	gaps := append(make([]time.Duration, 0, 4*ticks), smallest)
	start := time.Now()
	for last, ran := time.Duration(0), time.Duration(0); ran < ticks*period; {
		now := time.Since(start)
		gap := now - last
		if smallest < gap && gap < period { // a longer one is the scheduler's
			gaps = append(gaps, gap)
		}
		last, ran = now, ran+min(gap, period)
	}
	slices.Sort(gaps)
	lowerQuartile := gaps[max(0, len(gaps)-ticks*3/4)] // of the longest
	return min(lowerQuartile, period/2), event.Close()
}

// chargeOwnTime shares out this process's CPU time among the targets, by their samples.
func (c *Collector) chargeOwnTime() {
	now, total := ownTime(), 0
	used := now - c.costs.own
	c.costs.own = now
	for _, t := range c.targets {
		total += t.fresh + 1
	}
	for _, t := range c.targets {
		t.ledger.own += used * time.Duration(t.fresh+1) / time.Duration(total)
		t.fresh = 0
	}
}

// SampleCost returns what an interrupt costs here, and what the programs that it runs have added for
// each of the target's samples.
func (t *Instance) SampleCost() (interrupt, programs time.Duration) {
	return t.collector.costs.interrupt, time.Duration(t.ledger.inBPF / max(1, t.summary.Samples))
}
