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
}

// contextSwitch is what a thread's clock adds when the thread sleeps and wakes. Most of both costs
// lies in programming the timer, so one follows from the other.
func (c *costs) contextSwitch() time.Duration { return c.interrupt / 3 }

// calibrate measures an interrupt, as the gaps that a fast clock leaves in a loop on this thread.
func calibrate() (costs, error) {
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
		return costs{}, err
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
	return costs{
		interrupt: min(gaps[max(0, len(gaps)-ticks*3/4)], period/2), // the lower quartile of the longest
		shortest:  shortestAllowed(),
	}, event.Close()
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
func (t *Target) SampleCost() (interrupt, programs time.Duration) {
	return t.collector.costs.interrupt, time.Duration(t.ledger.inBPF / max(1, t.summary.Samples))
}
