package output

import (
	"cmp"
	"maps"
	"slices"

	"phased/event"
	"phased/internal/profile/present"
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

// Present holds the state of each instance that is being sampled.
type Present map[InstanceKey]present.State

// Note updates the state with the next event.
func (p Present) Note(e *event.Event) {
	key := KeyOf(e)
	state := p[key]
	if state.Note(e); state == (present.State{}) {
		delete(p, key)
	} else {
		p[key] = state
	}
}

// Events returns the events that tell a new reader the present state.
func (p Present) Events() (events []*event.Event) {
	for _, key := range slices.SortedFunc(maps.Keys(p), InstanceKey.compare) {
		for _, e := range p[key].Events() {
			replayed := *e
			replayed.Replayed = true
			events = append(events, &replayed)
		}
	}
	return events
}
