package collector

import (
	"math"
	"math/rand/v2"
	"time"

	"phased/word/profile"
)

const (
	// The shortest period bounds how much a thread is slowed while it runs, however seldom that is.
	shortestPeriod = 400 * time.Microsecond
	longestPeriod  = time.Second

	// A period is kept until the wanted one differs by periodTolerance, or for periodLifetime. Each new period is
	// varied at random by periodJitter, so that sampling cannot keep step with a periodic program.
	periodTolerance = 0.2
	periodLifetime  = 2 * time.Second
	periodJitter    = 0.04

	// With more threads than this, it takes too long to read each thread or to set each clock.
	manyThreads = 128
	// An instance that has left its own clocks stays away for this long for each thread, so reopening costs about 0.1%.
	pausePerThread = 20 * time.Millisecond
	// This many new threads a second are a pool that grows, and not worth that pause.
	poolGrowth = 5

	// Translation may cost translationShare of the samples' cost or of the unused budget. Unused translation time
	// accumulates up to maxTranslationTime, for bursts of new code.
	translationShare   = 0.3
	maxTranslationTime = 250 * time.Millisecond

	wakeCost       = 70 * time.Microsecond
	wakeShare      = 0.25 // of the allowance
	samplesPerWake = 10   // the fewest worth waking for, since a wake costs as much as ten samples
	// At the budget's limit the collector wakes less often, since on a busy machine each wake finds the caches cold.
	samplesPerWakeAtLimit = 20

	// A round finds the caches cold, so most of its time is the same however many samples it has. Time beyond
	// routineRound, and half an interrupt for each sample, is one-off work such as loading symbols. Some of that is
	// spread over oneOffWindow, so that it does not suppress the next samples.
	routineRound = 400 * time.Microsecond
	oneOffWindow = 40 * time.Second
	mostDeferred = 0.25 // of a minute's limit

	costWindow = 20 * time.Second // the time constant of the mean cost that is reported

	// Credit is earned at steadyShare of the limit, and no more than savedShare of a minute's is saved. It also runs
	// out as the last minute's cost nears the limit. Nothing is counted in startUp, nor one-off work in learning.
	steadyShare = 0.93
	savedShare  = 0.05
	startUp     = 2 * time.Second
	learning    = 5 * time.Second
)

// budget returns the instance's own budget, or its share of the collector's if that is less.
func (in *Instance) budget() float64 {
	c, claimed := in.collector, in.spec.Budget
	if c.options.Budget == 0 {
		return claimed
	}
	for _, other := range c.instances {
		if other != in && !other.idle {
			claimed += other.spec.Budget
		}
	}
	return in.spec.Budget * min(1, c.options.Budget/claimed)
}

// periodFor returns the shortest period that the sink can use and the budget allows.
func (in *Instance) periodFor(perCPU bool, pace profile.Pace) time.Duration {
	a, c := &in.account, in.collector
	if in.spec.Rate > 0 {
		return max(seconds(1/in.spec.Rate), c.costs.shortest)
	}
	allowed := a.allowance(pace, in.budget())
	waking := min(allowed*wakeShare, a.perRound/max(pace.Latency, time.Millisecond).Seconds())
	spare := allowed - waking - max(a.inLooks, allowed*in.lightShare()) - a.oneOff/oneOffWindow.Seconds()
	cores := in.meter.cores
	if a.updated == a.began {
		cores = 1 // nothing has been measured yet
	}
	perTick := cores * a.perSample
	if perCPU {
		perTick += in.clockCost(true, time.Second)
	} else {
		spare -= in.clockCost(false, 0)
	}
	// Most of phased's own work comes with the samples, so they thin out further while there is a debt.
	period := seconds(max(perTick/max(spare, allowed/3*(1-in.lightShare()))*math.Exp2(-4*min(0, a.credit)), cores/pace.Rate))
	if perCPU && pace.Idle {
		period *= 10
	}
	return min(max(period, shortestPeriod, c.costs.shortest), longestPeriod)
}

// prefersPerCPU reports whether the per-CPU clocks would serve the instance better than its own.
func (in *Instance) prefersPerCPU(now time.Duration, pace profile.Pace) bool {
	a, m := &in.account, &in.meter
	if in.collector.sampler == nil {
		return false
	}
	// The margin keeps an instance near the threshold from switching back and forth.
	using, margin := in.clocks == nil && in.period != 0, 1.25
	if using {
		if now-a.chosen < max(time.Second, time.Duration(m.threads)*pausePerThread) {
			return true
		}
		margin = 1 / margin
	}
	period := in.periodFor(true, profile.Pace{Rate: pace.Rate, Effort: pace.Effort, Limit: pace.Limit})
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
	perCPU := max(in.clockCost(true, period), 0.05*in.budget())
	return unseen > margin*0.05*max(m.cores, 0.05) || in.clockCost(false, 0) > margin*perCPU
}

// adjustRate sets the kind of clock and the period that the instance should have now.
func (in *Instance) adjustRate(now time.Duration, pace profile.Pace) error {
	in.updateAccount(now, pace)
	in.followAffinity(now)
	a := &in.account
	perCPU := in.prefersPerCPU(now, pace)
	aim := in.periodFor(perCPU, pace)
	a.spacing = seconds(aim.Seconds() / max(1, in.meter.cores))
	changing := in.period == 0 || perCPU != (in.clocks == nil)
	if !changing && (perCPU || !in.meter.threadsChanged) && math.Abs(float64(aim-a.aim)) < periodTolerance*float64(a.aim) &&
		(now-a.adjusted < periodLifetime || pace.Idle) {
		return nil
	}
	a.aim, a.adjusted = aim, now
	if changing {
		a.chosen = now
	}
	in.wanted = time.Duration(float64(aim) * (1 + periodJitter*(2*rand.Float64()-1)))
	return in.setClocks(perCPU)
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// smooth moves a running mean towards a value that held for the elapsed time.
func smooth(mean, value float64, elapsed, window time.Duration) float64 {
	return value + (mean-value)*math.Exp(-float64(elapsed)/float64(window))
}
