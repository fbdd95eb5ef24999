package session

import (
	"encoding/json"
	"time"

	"phased/event"
	"phased/word/profile"
)

// announced is the sink for a trace that holds its events. It passes them on as they were, and makes up
// only for what damage has taken from the stream's contract: an attach first, an end for each start, and a detach last.
type announced struct {
	profile.Discard
	send     func(*event.Event)
	fallback *Session // dates the events that are made up
	open     *event.Event
	attached bool
	detached bool
}

func (a *announced) Begin(h profile.Header) { a.fallback.header = h }
func (a *announced) Usage(u profile.Usage)  { a.fallback.header.Epoch = u.Epoch }

func (a *announced) Sample(s *profile.Sample) { a.fallback.count(s) }

// Event takes a stored event.
func (a *announced) Event(text []byte) {
	e := new(event.Event)
	if json.Unmarshal(text, e) != nil || a.detached {
		return
	}
	switch e.Kind {
	case event.Attach:
		if a.attached {
			return
		}
		a.attached = true
	case event.PhaseEnd:
		if a.open == nil || a.open.Phase != e.Phase {
			return
		}
		a.open = nil
	case event.PhaseStart, event.Idle:
		a.endPhase(e.Time)
	case event.Detach:
		a.endPhase(e.Time)
		a.detached = true
	}
	if a.attach(); e.Kind == event.PhaseStart {
		a.open = e
	}
	a.send(e)
}

func (a *announced) attach() {
	if !a.attached {
		a.attached = true
		a.fallback.Begin(a.fallback.header)
	}
}

// endPhase ends a phase whose own end was lost, at its last sample.
func (a *announced) endPhase(now event.Time) {
	if start := a.open; start != nil {
		e := &event.Event{Common: start.Common}
		e.Kind, e.Time, e.Since = event.PhaseEnd, now, event.Time{}
		e.DurationMS = max(start.Time.Sub(start.Since.Time), a.fallback.date(a.fallback.sampled).Sub(start.Since.Time), time.Millisecond).Milliseconds()
		a.open = nil
		a.send(e)
	}
}

// Gap passes on only the trace's own damage. The gaps of the live run are among its events.
func (a *announced) Gap(g profile.Gap) {
	if g.Reason == profile.Damaged {
		a.attach()
		a.fallback.Gap(g)
	}
}

func (a *announced) End(s profile.Summary) {
	if !a.detached {
		a.attach()
		a.endPhase(a.fallback.date(s.Time))
		a.fallback.End(s)
	}
}
