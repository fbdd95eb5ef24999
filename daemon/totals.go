package daemon

import (
	"strings"
	"time"

	"phased/event"
	"phased/internal/output"
)

// A target has series for this many functions, and one for the rest.
const (
	maxFunctions   = 32
	maxLabelLength = 200
	otherFunctions = "(other)"
	idleFunction   = "(idle)"
)

// totals are the running figures of each target, by name.
type totals map[string]*targetTotals

type targetTotals struct {
	seconds       map[string]float64 // by the hottest function of the phase
	counted       time.Time          // the seconds are complete up to here
	changes, lost uint64
	endedSamples  uint64 // of the instances that have ended
}

func (ts totals) of(target string) *targetTotals {
	if ts[target] == nil {
		ts[target] = &targetTotals{seconds: map[string]float64{}}
	}
	return ts[target]
}

// note counts an event. Present must be the state from before the event.
func (ts totals) note(e *event.Event, present output.Present) {
	t := ts.catchUp(e.Target, present)
	switch t.lost += e.Lost; e.Kind {
	case event.PhaseStart:
		t.changes++
	case event.Detach:
		t.endedSamples += e.Samples
	}
}

func (t *targetTotals) label(function string) string {
	function = strings.ToValidUTF8(function[:min(len(function), maxLabelLength)], "?")
	if _, known := t.seconds[function]; !known && len(t.seconds) >= maxFunctions {
		return otherFunctions
	}
	return function
}

// catchUp adds the time since the last call to a target's present phases, and returns its totals. Phases are
// timed by the arrival of their events: start and end are equally late, and no counter has to decrease.
func (ts totals) catchUp(target string, present output.Present) *targetTotals {
	t, now := ts.of(target), time.Now()
	for instance, state := range present {
		if e := state.Current; e != nil && instance.Target == target {
			function := idleFunction
			if e.Kind == event.PhaseStart && len(e.Top) > 0 {
				function = t.label(e.Top[0].Function)
			}
			t.seconds[function] += now.Sub(t.counted).Seconds()
		}
	}
	t.counted = now
	return t
}
