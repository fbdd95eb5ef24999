package session

import (
	"cmp"
	"math"
	"time"

	"phased/detector"
	"phased/word/profile"
)

// paces are what each degree of alertness asks for: a multiple of the budget, samples a second at the
// default shortest phase, and reads in the time of one.
var paces = [...]struct{ effort, rate, reads float64 }{
	detector.Stable:          {effort: 0.85, rate: 450, reads: 1},
	detector.RecentlyChanged: {effort: 1.7, rate: 930, reads: 1.5},
	detector.ChangeSuspected: {effort: 3.5, rate: 1870, reads: 3},
}

// These keep a very long shortest phase from resting on a handful of samples.
const (
	slowestRate = 5
	leastThrift = 0.3
)

// Pace returns how closely the target should be watched for now.
func (o *Session) Pace() profile.Pace {
	level := o.finder.Stability()
	if o.activity.idle {
		level = detector.RecentlyChanged
	}
	wanted, minPhase := paces[level], o.settings.MinPhase
	// A longer phase is sampled more slowly and for less, and yet is judged on more samples.
	slower := math.Sqrt(float64(detector.DefaultMinPhase) / float64(minPhase))
	thrift := min(1, max(leastThrift, math.Sqrt(slower)))
	pace := profile.Pace{
		Rate:    max(slowestRate, wanted.rate*slower),
		Latency: cmp.Or(o.finder.TimeToDecision(), time.Duration(float64(minPhase)/wanted.reads)),
		Effort:  thrift * wanted.effort,
		Limit:   thrift,
		Idle:    o.activity.idle,
		Detail:  o.phase != nil && o.spending.wantsDetail(o.sampled),
	}
	if o.finder.ChangesOften() {
		pace.Limit *= 2
	}
	return pace
}
