package cut

import (
	"slices"

	"phased/event"
)

// Present holds those of an instance's events that are still in force.
type Present struct {
	attach, steady *event.Event
	current        *event.Event // a phase_start or an idle
}

// Note takes the next event.
func (p *Present) Note(e *event.Event) {
	switch e.Kind {
	case event.Attach:
		*p = Present{attach: e}
	case event.Steady:
		p.steady = e
	case event.PhaseStart, event.Idle:
		p.current = e
	case event.PhaseEnd:
		p.current = nil
	case event.Detach:
		*p = Present{}
	}
}

// Events returns the events that a profile needs if it begins now.
func (p *Present) Events() []*event.Event {
	return slices.DeleteFunc([]*event.Event{p.attach, p.steady, p.current}, func(e *event.Event) bool { return e == nil })
}

// phase returns the start of the phase that is open, or nil.
func (p *Present) phase() *event.Event {
	if p.current == nil || p.current.Kind != event.PhaseStart {
		return nil
	}
	return p.current
}
