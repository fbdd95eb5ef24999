package collector

import (
	"math"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"phased/internal/profile"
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

	// Translation has a share of the budget, and can save up this much of it for new code.
	translationShare   = 0.3
	translationSavings = 250 * time.Millisecond

	wakeCost = 70 * time.Microsecond

	// A round of work that takes longer than this did something once, such as loading symbols. That
	// is paid off over a minute, and does not starve the samples that come next.
	routineRound = 400 * time.Microsecond
	payOff       = time.Minute

	costMemory = payOff / 3 // of the running mean that is held to the budget
)

// A ledger keeps account of what sampling a target costs.
type ledger struct {
	began, settled time.Duration
	spent          time.Duration // in all, up to settled
	own            time.Duration // our CPU time since then
	interrupts     int           // on the target, since then
	inBPF          uint64        // the programs' running total, then

	perSample   float64 // seconds
	routine     float64 // cores of our own
	debt        float64 // seconds
	mean        float64 // cores, of late
	translating time.Duration
	birthsPerS  float64

	aim      time.Duration // the period before jitter
	adjusted time.Duration // when the clocks were last set
	chosen   time.Duration // when their kind was last changed
}

func (l *ledger) start(now time.Duration, costs costs) {
	*l = ledger{began: now, settled: now, translating: translationSavings, perSample: 1.3 * costs.interrupt.Seconds()}
}

func (l *ledger) overhead(now time.Duration) float64 {
	return float64(l.spent) / float64(max(1, now-l.began))
}

// allowance returns the cores that may be spent now: as much as is asked while the mean is well under
// its limit, and less than the limit once it is reached.
func (l *ledger) allowance(pace profile.Pace, budget float64) float64 {
	room := min(1, max(0, (0.95-l.mean/(budget*pace.Limit))/0.1))
	floor := min(pace.Effort, 0.8*pace.Limit)
	return budget * (floor + room*(pace.Effort-floor))
}

// latency returns how long to leave samples unread: as asked, unless waking so often would take more
// than a third of what may be spent.
func (l *ledger) latency(pace profile.Pace, budget float64) time.Duration {
	affordable := seconds(wakeCost.Seconds() / (l.allowance(pace, budget) / 3))
	return min(max(pace.Latency, affordable, time.Millisecond), idleLatency)
}

// budget returns the target's own budget, or its share of the collector's if that is less.
func (t *Target) budget() float64 {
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

// account brings the ledger up to date.
func (t *Target) account(now time.Duration) {
	l, costs := &t.ledger, &t.collector.costs
	elapsed := now - l.settled
	if elapsed <= 0 {
		return
	}
	inBPF := atomic.LoadUint64(&t.shared.Spent)
	sampling := time.Duration(l.interrupts)*costs.interrupt + time.Duration(inBPF-l.inBPF)
	cost := sampling + l.own + seconds(elapsed.Seconds()*t.clockCost(t.clocks == nil, t.period))
	l.spent += cost
	l.mean = smooth(l.mean, float64(cost)/float64(elapsed), elapsed, costMemory)
	if l.interrupts > 0 {
		l.perSample = smooth(l.perSample, sampling.Seconds()/float64(l.interrupts), elapsed, time.Second)
	}
	routine := min(l.own, routineRound+time.Duration(l.interrupts)*costs.interrupt/2)
	l.routine = smooth(l.routine, float64(routine)/float64(elapsed), elapsed, 500*time.Millisecond)
	l.debt = smooth(l.debt, 0, elapsed, payOff) + (l.own - routine).Seconds()
	l.translating = min(translationSavings, l.translating+seconds(elapsed.Seconds()*t.budget()*translationShare))
	l.birthsPerS = smooth(l.birthsPerS, float64(t.meter.births)/elapsed.Seconds(), elapsed, time.Second)
	l.settled, l.own, l.interrupts, l.inBPF, t.meter.births = now, 0, 0, inBPF, 0
}

// clockCost returns the cores that a kind of clock costs besides the target's own samples.
func (t *Target) clockCost(perCPU bool, period time.Duration) float64 {
	c := t.collector
	if !perCPU {
		return t.meter.switchesPerS * c.costs.contextSwitch().Seconds()
	}
	return max(0, float64(len(c.cpus))-t.meter.cores) * float64(c.costs.interrupt) / float64(max(1, period))
}

// periodFor returns the shortest period that is of use and that the budget allows.
func (t *Target) periodFor(perCPU bool, pace profile.Pace) time.Duration {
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
func (t *Target) prefersPerCPU(now time.Duration, pace profile.Pace) bool {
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
func (t *Target) steer(now time.Duration, pace profile.Pace) error {
	t.account(now)
	l := &t.ledger
	perCPU := t.prefersPerCPU(now, pace)
	aim := t.periodFor(perCPU, pace)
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
