package session

import (
	"cmp"
	"math"
	"time"

	"phased/detector"
	"phased/word/profile"
)

// paces gives, for each degree of the detector's stability, a multiple of the budget, the samples a
// second at the default shortest phase, and how often samples are read during one shortest phase.
var paces = [...]struct{ effort, rate, reads, looks, undirected float64 }{
	detector.Stable:          {effort: 0.33, rate: 450, reads: 0.5, looks: 40, undirected: 0.67},
	detector.RecentlyChanged: {effort: 1, rate: 930, reads: 1.25, looks: 40, undirected: 0.67},
	detector.ChangeSuspected: {effort: 4, rate: 1700, reads: 3, looks: 160, undirected: 0.5},
}

// These lower bounds keep enough samples coming where they are dear, or the shortest phase is very long.
const (
	leastUsefulRate = 60 // at the default
	slowestRate     = 5
	minBudgetScale  = 0.3
)

// eagerWarmup is for how long an instance that is not steady gets the samples of one that has just changed.
const eagerWarmup = 5 * time.Minute

// Pace returns how closely the instance should be sampled now.
func (s *Session) Pace() profile.Pace {
	level := s.detector.Stability()
	if s.idleness.idle || s.phase == nil && s.lastInput-s.sampled > s.settings.MinPhase {
		level = detector.RecentlyChanged
	}
	if s.warmup != nil && s.warmup.age < eagerWarmup {
		level = max(level, detector.RecentlyChanged)
	}
	wanted, minPhase := paces[level], cmp.Or(s.detector.MinPhase(), s.settings.MinPhase)
	// A longer shortest phase lowers the rate and the budget, but by so little that each phase gets more samples.
	slower := math.Sqrt(float64(detector.DefaultMinPhase) / float64(minPhase))
	budgetScale := min(1, max(minBudgetScale, math.Sqrt(slower)))
	pace := profile.Pace{
		Rate:      max(slowestRate, wanted.rate*slower),
		LeastRate: leastUsefulRate * slower,
		Latency:   cmp.Or(s.detector.TimeToDecision(), time.Duration(float64(minPhase)/wanted.reads)),
		Effort:    budgetScale * wanted.effort,
		Limit:     budgetScale,
		Idle:      s.idleness.idle,
		Detail:    s.phase != nil && s.resources.wantsDetail(s.sampled),
		Looks:     wanted.looks,
	}
	if s.phase != nil && s.Detector() != nil {
		pace.Began, pace.Confirmed = s.phase.Since, s.detector.Confirmed()
		pace.WakeOnNovelty, pace.Undirected = level != detector.ChangeSuspected, wanted.undirected
	}
	pace.RanSince, pace.Quiet = s.threadsOfInterest()
	return pace
}
