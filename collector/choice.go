package collector

import (
	"time"

	"phased/word/profile"
)

// A clockKind is a way of interrupting an instance. Each instance keeps moving to the kind that serves it best.
type clockKind uint8

const (
	// Per-thread clocks interrupt no other process, but add a few microseconds to each context switch, and miss a
	// thread that lives for less than a period.
	perThread clockKind = iota
	// Per-CPU clocks have neither fault, but interrupt every CPU that the instance may use.
	perCPU
	// The [schedulerClock] serves where both of those are dear.
	withScheduler
)

const (
	// An instance that has left its own clocks stays away for this long for each thread, so reopening costs about 0.1%.
	pausePerThread = 20 * time.Millisecond
	// This many new threads a second are a pool that grows, and not worth that pause.
	poolGrowth = 5
	// The margin keeps an instance near a threshold from switching back and forth.
	choiceMargin = 1.25
)

// chooseClocks returns the kind of clock that the instance should have now.
func (in *Instance) chooseClocks(now time.Duration, pace profile.Pace) clockKind {
	kind := perThread
	if in.collector.sampler == nil {
		return kind
	}
	if in.prefersSharedClocks(now, pace) {
		kind = perCPU
	}
	if in.prefersSchedulerTo(kind, pace) && in.collector.loadSchedulerHook() {
		kind = withScheduler
	}
	return kind
}

// prefersSharedClocks reports whether the per-CPU clocks would serve the instance better than its own.
func (in *Instance) prefersSharedClocks(now time.Duration, pace profile.Pace) bool {
	a, m := &in.account, &in.meter
	using, margin := in.kind != perThread, choiceMargin
	if using {
		if now-a.chosen < max(time.Second, time.Duration(m.threads)*pausePerThread) {
			return true
		}
		margin = 1 / margin
	}
	period := in.periodFor(perCPU, profile.Pace{Rate: pace.Rate, Effort: pace.Effort, Limit: pace.Limit})
	// A thread's own clock first ticks after a whole period, so each new thread has about half a period unsampled.
	unseen, most := a.newThreadsPerS*period.Seconds()/2, manyThreads
	if in.hasManyThreads() { // its clock opens only at the next round
		unseen, most = max(0, a.newThreadsPerS-poolGrowth)*(period+pace.Latency).Seconds()/2, in.collector.mostThreadClocks
	}
	switch {
	case float64(m.threads) > margin*float64(most):
		return true
	case pace.Idle:
		return using && in.hasManyThreads()
	}
	// A trifling saving is not worth the counters, which go with the threads' clocks.
	shared := max(in.clockCost(perCPU, period), 0.05*in.budget())
	return unseen > margin*0.05*max(m.cores, 0.05) || in.clockCost(perThread, period) > margin*shared
}

// prefersSchedulerTo reports whether the scheduler's clock gives so many more samples than another kind that they are
// worth their lack of branches. Its pace is left aside, so that the choice does not change with each phase.
func (in *Instance) prefersSchedulerTo(other clockKind, pace profile.Pace) bool {
	gain := 2.0
	if in.kind == withScheduler {
		gain = choiceMargin
	}
	budget := in.budget() * pace.Limit
	switch {
	case !in.maySampleWithScheduler() || in.fixedCost(withScheduler) > budget/2:
		return false
	case pace.Idle:
		return other == perCPU && in.kind == withScheduler
	case in.fixedCost(other) > budget:
		return true
	}
	samples, spare := in.meter.cores*in.account.perSample, budget*(1-wakeShare)
	return (samples+in.otherTicks(other))/spare > gain*max(samples/spare, in.collector.scheduler.period.Seconds())
}

// clockCost returns what a kind of clock costs, in cores, apart from the instance's own samples.
func (in *Instance) clockCost(kind clockKind, period time.Duration) float64 {
	return in.fixedCost(kind) + in.otherTicks(kind)/max(1, period).Seconds()
}

// fixedCost returns what a kind of clock costs at any period, in cores.
func (in *Instance) fixedCost(kind clockKind) float64 {
	c := in.collector
	switch kind {
	case perThread:
		return in.meter.switchesPerS * c.costs.contextSwitch().Seconds()
	case perCPU:
		return c.hostSwitches.perS * float64(len(in.cpus)) / float64(len(c.cpus)) * c.costs.contextSwitch().Seconds()
	}
	return c.scheduler.cost
}

// otherTicks returns the seconds that a kind of clock takes, in each period, from all but the instance.
func (in *Instance) otherTicks(kind clockKind) float64 {
	if kind != perCPU {
		return 0
	}
	return max(0, float64(len(in.cpus))-in.meter.cores) * in.collector.costs.interrupt.Seconds()
}
