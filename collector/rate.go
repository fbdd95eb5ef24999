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
func (in *Instance) periodFor(kind clockKind, pace profile.Pace) time.Duration {
	a, c := &in.account, in.collector
	if in.spec.Rate > 0 {
		return max(seconds(1/in.spec.Rate), c.costs.shortest)
	}
	allowed := a.allowance(pace, in.budget())
	waking := min(allowed*wakeShare, a.perRound/max(pace.Latency, time.Millisecond).Seconds())
	spare := allowed - waking - max(a.inLooks, allowed*in.lightShare()) - a.oneOff/oneOffWindow.Seconds() - in.fixedCost(kind)
	cores := in.meter.cores
	if a.updated == a.began {
		cores = 1 // nothing has been measured yet
	}
	perTick := cores*a.perSample + in.otherTicks(kind)
	// Most of phased's own work comes with the samples, so they thin out further while there is a debt.
	period := seconds(max(perTick/max(spare, allowed/3*(1-in.lightShare()))*math.Exp2(-4*min(0, a.credit)), cores/pace.Rate))
	switch {
	case kind == withScheduler:
		period = max(period, c.scheduler.period)
	case kind == perCPU && pace.Idle:
		period *= 10
	}
	return min(max(period, shortestPeriod, c.costs.shortest), longestPeriod)
}

// adjustRate sets the kind of clock and the period that the instance should have now.
func (in *Instance) adjustRate(now time.Duration, pace profile.Pace) error {
	in.updateAccount(now, pace)
	if !pace.Idle || in.kind != perThread {
		in.followAffinity(now)
	}
	a := &in.account
	kind := in.chooseClocks(now, pace)
	aim := in.periodFor(kind, pace)
	a.spacing = seconds(aim.Seconds() / max(1, in.meter.cores))
	if kind != withScheduler {
		aim = max(in.drift.nominal(aim), in.collector.costs.shortest)
	}
	changing := in.period == 0 || kind != in.kind
	if !changing && (kind != perThread || !in.meter.threadsChanged) && math.Abs(float64(aim-a.aim)) < periodTolerance*float64(a.aim) &&
		(now-a.adjusted < periodLifetime || pace.Idle) {
		return nil
	}
	a.aim, a.adjusted = aim, now
	if changing {
		a.chosen = now
	}
	in.wanted = time.Duration(float64(aim) * (1 + periodJitter*(2*rand.Float64()-1)))
	return in.setClocks(kind)
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// smooth moves a running mean towards a value that held for the elapsed time.
func smooth(mean, value float64, elapsed, window time.Duration) float64 {
	return value + (mean-value)*math.Exp(-float64(elapsed)/float64(window))
}
