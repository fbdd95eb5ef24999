package collector

import (
	"math/rand/v2"
	"time"
)

// This file decides when to look at an instance's threads. waits.go takes the look.

const (
	// Looks get lookShare of the budget, and may save up lookReserve of the whole budget for a burst. The further an
	// instance is below busyLoad, the more its waits are what there is to see, and the nearer they get to lightLookShare.
	lookShare      = 0.08
	lightLookShare = 0.6
	busyLoad       = 0.6 // cores
	lookReserve    = 5 * time.Second

	// An instance with a fixed rate may have no budget.
	leastBudget = 1e-4

	// The search for threads that have begun to run gets searchShare of what looks get.
	searchShare    = 0.25
	shortestSearch = 250 * time.Millisecond

	// A look that takes longer than this for each thread has loaded symbols, which the samples need as well.
	dearestThread = 500 * time.Microsecond

	// An instance that has not run at all is looked at this often.
	asleepGap = 10 * time.Second

	// A thread that uses this much of a core is taken never to sleep.
	alwaysRunning = 0.95
)

// A lookTimer paces the looks at an instance.
type lookTimer struct {
	due     time.Duration // 0 if no look is worth a wake
	slack   time.Duration // how early a look may be taken, to share another instance's wake
	last    time.Duration
	typical time.Duration // the cost of a look
	spent   time.Duration // of the reserve
	quiet   bool          // the instance is quiet, and has had its look for that
	wasIdle bool          // at the last look
	search  time.Duration // when to search for threads next
}

// lookIfDue gives the sink a look at the threads, if it is time for one. A round that the target itself has caused
// would find it running, so only a timed one will do.
func (in *Instance) lookIfDue(now time.Duration, timed bool) {
	t, pace := &in.looks, in.pace
	if pace.Looks <= 0 || in.Ended() {
		t.due = 0
		return
	}
	budget := max(in.budget(), leastBudget)
	share := lookShare * budget
	if !pace.Idle && in.account.credit > -0.5 {
		share = max(share, in.lightShare()*in.account.allowance(pace, budget))
	}
	spent := max(0, t.spent-seconds(share*(now-t.last).Seconds()))
	reserve := seconds(budget * lookReserve.Seconds())
	// An instance that has just gone quiet may have hung, which is what the reserve is kept for.
	urgent := pace.Quiet && !t.quiet && spent < reserve
	t.quiet = pace.Quiet && (t.quiet || urgent)
	if !urgent && (!timed || now < t.due-t.slack || t.due == 0 && (now-t.last).Seconds() < 1/pace.Looks) {
		in.shareWake()
		return
	}
	if pace.Idle && t.wasIdle && in.meter.cpu == in.waits.cpu && now-t.last < asleepGap { // every thread is where it was
		t.due, t.slack = now+idleLatency, idleLatency/2
		return
	}
	if t.wasIdle = pace.Idle; now >= t.search || urgent {
		cost := in.charge(func() { in.searchThreads(now) })
		if now < t.search {
			spent += cost
		}
		t.search = now + max(shortestSearch, seconds(cost.Seconds()/(searchShare*share)))
	}
	var visited int
	var allRunning bool
	cost := in.charge(func() { visited, allRunning = in.look(now) })
	if cost = min(cost, time.Duration(visited+1)*dearestThread); in.updated != now {
		cost += wakeCost
	}
	if in.sink.Pace().Effort > pace.Effort { // the look has raised a suspicion
		in.due = now
	}
	t.typical += (min(cost, 2*t.typical+wakeCost) - t.typical) / 4
	t.last, t.spent = now, spent+seconds(cost.Seconds()/(1-searchShare))
	gap := seconds(max(1/pace.Looks, t.typical.Seconds()/(1-searchShare)/share, (t.spent-reserve).Seconds()/share))
	switch {
	case allRunning:
		t.due, t.slack = 0, 0
	case pace.Idle:
		gap = max(gap, idleLatency)
		t.due, t.slack = now+gap, gap/2
	default:
		t.due, t.slack = now+gap*3/4+rand.N(gap/2+1), gap/4
	}
	in.shareWake()
}

// lightShare returns the share of the allowance that looks get because the load is light.
func (in *Instance) lightShare() float64 {
	load := in.meter.cores / busyLoad
	return lightLookShare * max(0, 1-load*load)
}

// charge puts the CPU time that f takes on the instance's account, and returns it.
func (in *Instance) charge(f func()) time.Duration {
	before := ownTime()
	f()
	used := ownTime() - before
	in.account.own += used
	in.account.looking += min(used, routineRound)
	in.collector.costs.own += used // so that it is not divided among all instances as well
	return used
}

// shareWake makes one wake of the next update and a look that is due soon after it. The time is chosen at random,
// so that looks cannot keep step with a periodic program.
func (in *Instance) shareWake() {
	if t := &in.looks; t.due > in.due && t.due-t.slack <= in.due {
		t.due = max(1, in.due-rand.N(in.slack/2+1))
	}
}
