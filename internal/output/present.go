package output

import (
	"cmp"
	"maps"
	"slices"

	"phased/event"
)

// An InstanceKey identifies the instance that an event is about.
type InstanceKey struct {
	Target string
	PID    int
}

func (k InstanceKey) compare(other InstanceKey) int {
	return cmp.Or(cmp.Compare(k.Target, other.Target), cmp.Compare(k.PID, other.PID))
}

// KeyOf returns the key of an event's instance.
func KeyOf(e *event.Event) InstanceKey { return InstanceKey{e.Target, e.PID} }

// A State is what an instance's events have said so far.
type State struct {
	Attach  *event.Event
	Current *event.Event // the phase_start or idle that is in force, or nil
	Steady  *event.Event // nil during warm-up
	Since   event.Time   // when Current began, or ceased to be in force
}

// Present holds the state of each instance that is being sampled.
type Present map[InstanceKey]State

// Note updates the state with the next event.
func (p Present) Note(e *event.Event) {
	instance := KeyOf(e)
	state := p[instance]
	switch e.Kind {
	case event.Attach:
		state = State{Attach: e, Since: e.Time}
	case event.PhaseStart, event.Idle:
		state.Current, state.Since = e, e.Since
	case event.PhaseEnd:
		state.Current, state.Since = nil, e.Time
	case event.Steady:
		state.Steady = e
	case event.Detach:
		delete(p, instance)
		return
	default:
		return
	}
	p[instance] = state
}

// Events returns the events that tell a new reader the present state.
func (p Present) Events() (events []*event.Event) {
	for _, instance := range slices.SortedFunc(maps.Keys(p), InstanceKey.compare) {
		for _, e := range []*event.Event{p[instance].Attach, p[instance].Steady, p[instance].Current} {
			if e != nil {
				replayed := *e
				replayed.Replayed = true
				events = append(events, &replayed)
			}
		}
	}
	return events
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
