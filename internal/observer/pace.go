package observer

import (
	"cmp"
	"time"

	"phased/detector"
	"phased/internal/profile"
)

// paces are what each degree of alertness asks for. Effort is a multiple of the budget, and the rest
// are counts in the time of one shortest phase.
var paces = [...]struct{ effort, samples, reads float64 }{
	detector.Steady:     {effort: 0.85, samples: 34, reads: 1},
	detector.Unsettled:  {effort: 1.7, samples: 70, reads: 1.5},
	detector.Suspicious: {effort: 3.5, samples: 140, reads: 3},
}

// slowestRate keeps a very long shortest phase from resting on a handful of samples.
const slowestRate = 5

// Pace returns how closely the target should be watched for now.
func (o *Observer) Pace() profile.Pace {
	level := o.finder.Alertness()
	if o.activity.idle {
		level = detector.Unsettled
	}
	wanted, minPhase := paces[level], o.settings.MinPhase
	pace := profile.Pace{
		Rate:    max(slowestRate, wanted.samples/minPhase.Seconds()),
		Latency: cmp.Or(o.finder.Ripens(), time.Duration(float64(minPhase)/wanted.reads)),
		Effort:  wanted.effort,
		Limit:   1,
		Idle:    o.activity.idle,
		Detail:  o.spending.wantsDetail(),
	}
	if o.finder.Restless() {
		pace.Limit = 2
	}
	return pace
}
