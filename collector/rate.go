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

	// A period is kept until the wanted one differs by this share, or for this long. Each new one is
	// drawn at random nearby, so that sampling cannot keep step with a periodic target.
	periodTolerance = 0.2
	periodLifetime  = 2 * time.Second
	periodJitter    = 0.04

	// Past this many threads, clocks on each take too many descriptors and too long to adjust.
	maxThreadClocks = 128

	// Translation may cost a share of what the samples do, or of what is left of the budget, and can
	// save up this much for new code.
	translationShare   = 0.3
	translationSavings = 250 * time.Millisecond

	wakeCost       = 70 * time.Microsecond
	samplesPerWake = 10 // at least, since a wake costs as much as that many
	// With the budget spent, it is wakes that give way: on a crowded machine each finds the caches cold.
	samplesPerDearWake = 30

	// A round of work that takes longer than this did something once, such as loading symbols. That
	// is paid off over a minute, and does not starve the samples that come next.
	routineRound = 400 * time.Microsecond
	payOff       = time.Minute

	costMemory = payOff / 3 // of the running mean that is held to the budget
)

// budget returns the target's own budget, or its share of the collector's if that is less.
func (t *Instance) budget() float64 {
	c, claimed := t.collector, t.spec.Budget
	if c.options.Budget == 0 {
		return claimed
	}
	for _, other := range c.targets {
		if other != t && !other.idle {
			claimed += other.spec.Budget
		}
	}
	return t.spec.Budget * min(1, c.options.Budget/claimed)
}

// periodFor returns the shortest period that is of use and that the budget allows.
func (t *Instance) periodFor(perCPU bool, pace profile.Pace) time.Duration {
	l, c := &t.ledger, t.collector
	if t.spec.Rate > 0 {
		return max(seconds(1/t.spec.Rate), c.costs.shortest)
	}
	allowed := l.allowance(pace, t.budget())
	spare := allowed - l.routine - l.debt/payOff.Seconds()
	cores := t.meter.cores
	if l.settled == l.began {
		cores = 1 // nothing has been measured yet
	}
	perTick := cores * l.perSample
	if perCPU {
		perTick += t.clockCost(true, time.Second)
	} else {
		spare -= t.clockCost(false, 0)
	}
	period := seconds(max(perTick/max(spare, allowed/3), cores/pace.Rate))
	if perCPU && pace.Idle {
		period *= 10
	}
	return min(max(period, shortestPeriod, c.costs.shortest), longestPeriod)
}

// prefersPerCPU reports whether the per-CPU clocks would serve the target better than its own.
func (t *Instance) prefersPerCPU(now time.Duration, pace profile.Pace) bool {
	l, m := &t.ledger, &t.meter
	if t.collector.sampler == nil {
		return false
	}
	// A margin either way keeps a target near the line from changing back and forth.
	using, margin := t.clocks == nil && t.period != 0, 1.25
	if using {
		if now-l.chosen < time.Second {
			return true
		}
		margin = 1 / margin
	}
	period := t.periodFor(true, profile.Pace{Rate: pace.Rate, Effort: pace.Effort, Limit: pace.Limit})
	// A new thread waits a whole period for its first sample, so about half of one goes unseen.
	unseen := l.birthsPerS * period.Seconds() / 2
	return float64(m.threads) > margin*maxThreadClocks ||
		!pace.Idle && (unseen > margin*0.05*max(m.cores, 0.05) || t.clockCost(false, 0) > margin*t.clockCost(true, period))
}

// steer sets the kind of clock and the period that the target should have now.
func (t *Instance) steer(now time.Duration, pace profile.Pace) error {
	t.account(now)
	l := &t.ledger
	perCPU := t.prefersPerCPU(now, pace)
	aim := t.periodFor(perCPU, pace)
	l.spacing = seconds(aim.Seconds() / max(1, t.meter.cores))
	changing := t.period == 0 || perCPU != (t.clocks == nil)
	if !changing && (perCPU || !t.meter.regrouped) && math.Abs(float64(aim-l.aim)) < periodTolerance*float64(l.aim) &&
		(now-l.adjusted < periodLifetime || pace.Idle) {
		return nil
	}
	l.aim, l.adjusted = aim, now
	if changing {
		l.chosen = now
	}
	t.wanted = time.Duration(float64(aim) * (1 + periodJitter*(2*rand.Float64()-1)))
	return t.setClocks(perCPU)
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// smooth moves a running mean towards a value that held for the elapsed time.
func smooth(mean, value float64, elapsed, memory time.Duration) float64 {
	return value + (mean-value)*math.Exp(-float64(elapsed)/float64(memory))
}
