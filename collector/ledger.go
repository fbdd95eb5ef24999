package collector

import (
	"sync/atomic"
	"time"

	"phased/word/profile"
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
	spacing  time.Duration // between samples, while the target is busy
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
// than a third of what may be spent, or find hardly a sample.
func (l *ledger) latency(pace profile.Pace, budget float64) time.Duration {
	affordable := seconds(wakeCost.Seconds() / (l.allowance(pace, budget) / 3))
	switch {
	case pace.Idle:
	case l.mean > 0.9*budget*pace.Limit:
		affordable = max(affordable, samplesPerDearWake*l.spacing)
	default:
		affordable = max(affordable, samplesPerWake*l.spacing)
	}
	return min(max(pace.Latency, affordable, time.Millisecond), idleLatency)
}

// account brings the ledger up to date.
func (t *Instance) account(now time.Duration) {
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
	earned := seconds(translationShare * max(sampling.Seconds(), elapsed.Seconds()*(t.budget()-l.mean)))
	if t.spec.Rate > 0 { // there is no budget, and the samples are wanted whole
		earned = max(earned, 2*sampling)
	}
	l.translating = min(translationSavings, l.translating+earned)
	l.birthsPerS = smooth(l.birthsPerS, float64(t.meter.births)/elapsed.Seconds(), elapsed, time.Second)
	l.settled, l.own, l.interrupts, l.inBPF, t.meter.births = now, 0, 0, inBPF, 0
}

// clockCost returns the cores that a kind of clock costs besides the target's own samples.
func (t *Instance) clockCost(perCPU bool, period time.Duration) float64 {
	c := t.collector
	if !perCPU {
		return t.meter.switchesPerS * c.costs.contextSwitch().Seconds()
	}
	return max(0, float64(len(c.cpus))-t.meter.cores) * float64(c.costs.interrupt) / float64(max(1, period))
}
