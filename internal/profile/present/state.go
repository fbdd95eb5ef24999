// Package present works out from an instance's events which of them are still in force.
package present

import (
	"slices"

	"phased/event"
)

// A State is what an instance's events have said so far.
type State struct {
	Attach  *event.Event
	Current *event.Event // the phase_start or idle that is in force, or nil
	Steady  *event.Event // nil during warm-up
	Since   event.Time   // when Current began, or ceased to be in force
}

// Note takes the next event.
func (s *State) Note(e *event.Event) {
	switch e.Kind {
	case event.Attach:
		*s = State{Attach: e, Since: e.Time}
	case event.PhaseStart, event.Idle:
		s.Current, s.Since = e, e.Since
	case event.PhaseEnd:
		s.Current, s.Since = nil, e.Time
	case event.Steady:
		s.Steady = e
	case event.Detach:
		*s = State{}
	}
}

// Events returns the events that a reader needs if it begins now.
func (s State) Events() []*event.Event {
	return slices.DeleteFunc([]*event.Event{s.Attach, s.Steady, s.Current}, func(e *event.Event) bool { return e == nil })
}

// Phase returns the start of the phase that is open, or nil.
func (s State) Phase() *event.Event {
	if s.Current == nil || s.Current.Kind != event.PhaseStart {
		return nil
	}
	return s.Current
}

// Status returns the state as a status event reports it, without the sample count and the overhead.
func (s State) Status() event.TargetStatus {
	a := s.Attach
	status := event.TargetStatus{Target: a.Target, PID: a.PID, Container: a.Container, Pod: a.Pod, Source: a.Source, State: event.Starting, Since: s.Since}
	switch status.Steady = s.Steady != nil; {
	case s.Current == nil:
	case s.Current.Kind == event.Idle:
		status.State = event.Idling
	default:
		status.State, status.Phase, status.Label = event.InPhase, s.Current.Phase, s.Current.Label
	}
	return status
}
