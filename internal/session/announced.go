package session

import (
	"cmp"
	"encoding/json"

	"phased/event"
	"phased/word/profile"
)

// announced is the sink for a trace that holds its events. It passes them on as they were, and makes up
// only for what damage has taken from the stream's contract: an attach first, an end for each start, and a detach last.
// A trace that was cut from a history may hold several such streams, one after another.
type announced struct {
	profile.Discard
	send     func(*event.Event)
	fallback *Session // dates the events that are made up
	open     *event.Event
	damaged  event.Time // the last sample before the first damage in the open phase, or zero
	attached bool
	detached bool
}

func (a *announced) Begin(h profile.Header) { a.fallback.header = h }
func (a *announced) Usage(u profile.Usage)  { a.fallback.header.Epoch = u.Epoch }

func (a *announced) Sample(s *profile.Sample) { a.fallback.count(s) }

// Event takes a stored event.
func (a *announced) Event(text []byte) {
	e := new(event.Event)
	if json.Unmarshal(text, e) != nil || e.Kind == "" || a.detached && e.Kind != event.Attach {
		return
	}
	switch e.Kind {
	case event.Attach:
		if a.attached && !a.detached {
			return
		}
		a.attached, a.detached, a.fallback.header.PID = true, false, e.PID
	case event.PhaseEnd:
		if a.open == nil || a.open.Phase != e.Phase || e.DurationMS < 0 { // its start was lost
			a.endPhase(e.Time, e.Time)
			return
		}
		a.open = nil
	case event.PhaseStart, event.Idle:
		a.endPhase(e.Time, e.Since)
	case event.Detach:
		a.endPhase(e.Time, e.Time)
		a.detached = true
	}
	if a.attach(); e.Kind == event.PhaseStart {
		a.open, a.damaged = e, event.Time{}
	}
	a.send(e)
}

func (a *announced) attach() {
	if !a.attached {
		a.attached = true
		a.fallback.Begin(a.fallback.header)
	}
}

// endPhase ends a phase whose own end was lost. Damage may hide other phases, so it ends at its last sample before
// the damage, and no later than limit.
func (a *announced) endPhase(now, limit event.Time) {
	start := a.open
	if start == nil {
		return
	}
	last := cmp.Or(a.damaged, a.fallback.date(a.fallback.sampled))
	length := min(last.Sub(start.Since.Time), limit.Sub(start.Since.Time))
	e := &event.Event{Common: start.Common}
	e.Kind, e.Time, e.Since, e.DurationMS = event.PhaseEnd, now, event.Time{}, max(1, length.Milliseconds())
	a.open = nil
	a.send(e)
}

// Gap passes on only the trace's own damage. The gaps of the live run are among its events.
func (a *announced) Gap(g profile.Gap) {
	if g.Reason != profile.Damaged || a.detached {
		return
	}
	a.attach()
	a.damaged = cmp.Or(a.damaged, a.fallback.date(a.fallback.sampled))
	e := a.fallback.event(event.Gap, g.Time)
	e.Lost, e.Reason = g.Lost, g.Reason
	a.send(e)
}

func (a *announced) End(s profile.Summary) {
	if !a.detached {
		a.attach()
		now := a.fallback.date(s.Time)
		a.endPhase(now, now)
		a.fallback.End(s)
	}
}
