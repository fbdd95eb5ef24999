package collector

import (
	"sync/atomic"
	"time"

	"phased/word/profile"
)

// An account tracks what sampling an instance costs.
type account struct {
	began, updated time.Duration
	spent          time.Duration // the total cost up to updated
	bySecond       [60]time.Duration
	own            time.Duration // this process's CPU time since updated
	looking        time.Duration // the part of that which went on looks
	interrupts     int           // the interrupts of the instance since updated
	inBPF          uint64        // the total nanoseconds in BPF up to updated

	perSample       float64       // the cost of a sample, in seconds
	perRound        float64       // the cost of waking to read the samples, in seconds
	leastEffort     float64       // the multiple of the budget that buys the pace's LeastRate
	inLooks         float64       // the recent cost of looks, in cores
	oneOff          float64       // one-off work that is still to be charged, in seconds
	mean            float64       // the recent cost, in cores
	credit          float64       // what may yet be spent beyond the steady share of the limit, as a share of the most that is saved
	translationTime time.Duration // the time that translation may still take
	newThreadsPerS  float64

	aim      time.Duration // the period before jitter
	spacing  time.Duration // between samples, while the instance is busy
	adjusted time.Duration // when the clocks were last set
	chosen   time.Duration // when their kind was last changed
}

func (a *account) start(now time.Duration, costs costs) {
	*a = account{began: now, updated: now, credit: 1, translationTime: maxTranslationTime, perSample: 2 * costs.interrupt.Seconds()}
}

// allowance returns the cores that may be used now. That is what pace asks for while there is credit, and less than
// the limit once there is none. Ordinary spending falls first, which leaves credit for bursts.
func (a *account) allowance(pace profile.Pace, budget float64) float64 {
	const leanShare = 0.7
	room := max(0, a.credit)
	if pace.Effort > pace.Limit {
		room = min(1, 4*room)
	}
	effort := max(pace.Effort, min(leanShare*pace.Limit, a.leastEffort))
	floor := min(effort, leanShare*pace.Limit)
	return budget * (floor + room*(effort-floor))
}

// latency returns how long to leave samples unread. That is pace.Latency, unless waking so often would take over
// wakeShare of the allowance or find too few samples.
func (a *account) latency(pace profile.Pace, budget float64) time.Duration {
	affordable := seconds(max(wakeCost.Seconds(), a.perRound) / (a.allowance(pace, budget) * wakeShare))
	switch {
	case pace.Idle:
	case a.credit <= 0:
		affordable = max(affordable, samplesPerWakeAtLimit*a.spacing)
	default:
		affordable = max(affordable, samplesPerWake*a.spacing)
	}
	return min(max(pace.Latency, affordable, time.Millisecond), idleLatency)
}

// updateAccount adds the costs since the last call, and updates the running means.
func (in *Instance) updateAccount(now time.Duration, pace profile.Pace) {
	a, costs := &in.account, &in.collector.costs
	elapsed := now - a.updated
	if elapsed <= 0 {
		return
	}
	inBPF := atomic.LoadUint64(&in.bpfState.Spent)
	sampling := time.Duration(inBPF - a.inBPF)
	if in.kind != withScheduler {
		sampling += time.Duration(a.interrupts) * costs.interrupt
	}
	cost := sampling + a.own + seconds(elapsed.Seconds()*in.clockCost(in.kind, in.period))
	a.spent += cost
	a.mean = smooth(a.mean, float64(cost)/float64(elapsed), elapsed, costWindow)
	handling := min(a.own, time.Duration(a.interrupts)*costs.interrupt/2)
	if a.interrupts > 0 {
		a.perSample = smooth(a.perSample, (sampling+handling).Seconds()/float64(a.interrupts), elapsed, time.Second)
	}
	round := min(a.own-handling, routineRound+a.looking)
	routine := handling + round
	a.perRound += ((round - min(round, a.looking)).Seconds() - a.perRound) / 8
	a.inLooks = smooth(a.inLooks, float64(a.looking)/float64(elapsed), elapsed, 2*time.Second)
	tick := a.perSample + in.otherTicks(in.kind)/max(1, in.meter.cores)
	a.leastEffort = (pace.LeastRate*tick + a.inLooks) / (1 - wakeShare) / max(in.budget(), leastBudget)
	if now-a.began > startUp {
		if now-a.began < learning {
			cost, a.own = cost-a.own+routine, routine
		}
		limit := in.budget() * pace.Limit
		saved := savedShare * limit * time.Minute.Seconds()
		owed := min(smooth(a.oneOff, 0, elapsed, oneOffWindow)+(a.own-routine).Seconds(), saved*mostDeferred/savedShare)
		a.credit = min(1, max(-1, a.credit+(steadyShare*limit*elapsed.Seconds()-(cost.Seconds()+a.oneOff-owed))/saved))
		a.oneOff = owed
		a.credit = min(a.credit, max(-1, (limit*time.Minute.Seconds()-a.lastMinute(now, cost).Seconds())/saved-0.5))
	}
	earned := seconds(translationShare * max(sampling.Seconds(), elapsed.Seconds()*(in.budget()-a.mean)))
	if in.spec.Rate > 0 { // a fixed rate has no budget, and every sample should have its path
		earned = max(earned, 2*sampling)
	}
	if a.translationTime = min(maxTranslationTime, a.translationTime+earned); in.spec.Rate == 0 {
		// Stacks say more for their cost, so translation never draws on the lower half of the credit.
		a.translationTime = min(a.translationTime, seconds(max(0, a.credit-0.5)*savedShare*in.budget()*time.Minute.Seconds()))
	}
	a.newThreadsPerS = smooth(a.newThreadsPerS, float64(in.meter.newThreads)/elapsed.Seconds(), elapsed, time.Second)
	a.updated, a.own, a.looking, a.interrupts, a.inBPF, in.meter.newThreads = now, 0, 0, 0, inBPF, 0
}

// lastMinute adds a cost to the present second's, and returns what the last minute has cost.
func (a *account) lastMinute(now, cost time.Duration) (sum time.Duration) {
	for second := max(a.updated, now-time.Minute)/time.Second + 1; second <= now/time.Second; second++ {
		a.bySecond[second%60] = 0
	}
	a.bySecond[now/time.Second%60] += cost
	for _, cost := range a.bySecond {
		sum += cost
	}
	return sum
}

// chargeOwnTime divides this process's CPU time among the instances, in proportion to their samples. Idle ones get next
// to none while any is busy, since only a busy one can spend less to make up for it.
func (c *Collector) chargeOwnTime() {
	weight := func(in *Instance) time.Duration {
		if in.idle {
			return time.Duration(1 + in.newSamples*len(c.instances))
		}
		return time.Duration((1 + in.newSamples) * len(c.instances))
	}
	now, total := ownTime(), time.Duration(0)
	used := now - c.costs.own
	c.costs.own = now
	for _, in := range c.instances {
		total += weight(in)
	}
	for _, in := range c.instances {
		in.account.own += used * weight(in) / total
		in.newSamples = 0
	}
}

// SampleCost returns the cost of an interrupt here, and the mean time in BPF for each of the instance's samples.
func (in *Instance) SampleCost() (interrupt, programs time.Duration) {
	return in.collector.costs.interrupt, time.Duration(in.account.inBPF / max(1, in.summary.Samples))
}

// Progress returns the number of samples so far, and the recent cost of sampling in cores.
func (in *Instance) Progress() (samples uint64, cost float64) {
	a := &in.account
	// The running mean starts from zero, so it is scaled up while the instance is young.
	return in.summary.Samples, a.mean / max(0.01, 1-smooth(1, 0, a.updated-a.began, costWindow))
}

// Cores returns the CPU time that the instance has lately used, over the time elapsed.
func (in *Instance) Cores() float64 { return in.meter.cores }
