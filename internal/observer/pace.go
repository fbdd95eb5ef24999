package observer

import (
	"time"

	"phased/detector"
	"phased/internal/profile"
)

// paces are what each degree of alertness asks for. Effort is a multiple of the budget, and the rest
// are counts in the time of one shortest phase.
var paces = [...]struct{ effort, samples, reads float64 }{
	detector.Steady:     {effort: 0.65, samples: 60, reads: 1},
	detector.Unsettled:  {effort: 1.5, samples: 120, reads: 2},
	detector.Suspicious: {effort: 2.5, samples: 180, reads: 6},
}

// slowestRate keeps a very long shortest phase from resting on a handful of samples.
const slowestRate = 5

// Pace returns how closely the target should be watched for now.
func (o *Observer) Pace() profile.Pace {
	level, restless := detector.Suspicious, false
	if o.finder != nil {
		level, restless = o.finder.alertness()
	}
	if o.activity.announced && o.activity.idle {
		level = detector.Unsettled
	}
	wanted, minPhase := paces[level], o.settings.MinPhase
	pace := profile.Pace{
		Rate:    max(slowestRate, wanted.samples/minPhase.Seconds()),
		Latency: minPhase / time.Duration(wanted.reads),
		Effort:  wanted.effort,
		Limit:   1,
		Idle:    o.activity.idle,
		Detail:  o.spending.wantsDetail(),
	}
	if restless {
		pace.Limit = 2
	}
	return pace
}
