package daemon

import (
	"strings"
	"time"

	"phased/event"
)

// A target has series for this many functions, and one for the rest.
const (
	maxFunctions   = 32
	maxLabelLength = 200
	otherFunctions = "(other)"
	idleFunction   = "(idle)"
)

// totals are the running figures of each target, by name.
type totals struct{ targets map[string]*targetTotals }

type targetTotals struct {
	seconds       map[string]float64 // by the hottest function of the phase
	stays         map[int]*stay      // by pid
	changes, lost uint64
	endedSamples  uint64 // of the instances that have ended
}

// A stay is an instance's present phase or idleness.
type stay struct {
	function string
	counted  time.Time // its time is in the totals up to here
}

func newTotals() *totals { return &totals{map[string]*targetTotals{}} }

func (ts *totals) of(target string) *targetTotals {
	if ts.targets[target] == nil {
		ts.targets[target] = &targetTotals{seconds: map[string]float64{}, stays: map[int]*stay{}}
	}
	return ts.targets[target]
}

func (ts *totals) forget(target string) { delete(ts.targets, target) }

// note times phases by when their events come, on the monotonic clock. Each begins and ends equally
// late, and the totals never have to run backwards.
func (ts *totals) note(e *event.Event) {
	t, now := ts.of(e.Target), time.Now()
	if e.Kind == event.Gap {
		t.lost += e.Lost
		return
	}
	t.catchUp(now)
	delete(t.stays, e.PID)
	switch e.Kind {
	case event.PhaseStart:
		t.changes++
		t.stays[e.PID] = &stay{t.label(e.Top[0].Function), now}
	case event.Idle:
		t.stays[e.PID] = &stay{idleFunction, now}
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

func (t *targetTotals) catchUp(now time.Time) {
	for _, s := range t.stays {
		t.seconds[s.function] += now.Sub(s.counted).Seconds()
		s.counted = now
	}
}
