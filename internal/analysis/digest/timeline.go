// Package digest sums up a saved profile by phase, for the commands that explain and export it. A
// Timeline is built from the events of a first pass, and tells a Digest the phase of each sample in a second.
package digest

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"phased/event"
	"phased/word/profile"
)

// A Timeline is an instance's phases, as its events tell them. Times count from the first attach event.
type Timeline struct {
	Attach, Detach event.Event
	Visits         []Visit
	Phases         map[int]*Phase
	Length         time.Duration
	Steady         []time.Duration // when each instance was found to be
	Gaps           []Gap
}

// A Gap is a time in which something was lost. It may have no length.
type Gap struct {
	Start, End time.Duration
	Reason     string
}

// A Visit is one stay in a phase.
type Visit struct {
	Phase      int
	Start, End time.Duration
	Resources  *event.Resources
}

// A Phase sums up the visits to one phase.
type Phase struct {
	ID                                        int
	Label                                     string // the latest
	Visits                                    int
	Duration                                  time.Duration
	Resources                                 *event.Resources // the mean over all visits; nil if the profile has no figures
	cores, kernelShare, faults, switches, ipc mean
}

// Add takes the next event. Each phase_end must follow its phase_start.
func (t *Timeline) Add(e *event.Event) {
	switch e.Kind {
	case event.Attach:
		if t.Phases == nil { // in a history, each restart has an attach
			t.Attach, t.Phases = *e, map[int]*Phase{}
		}
	case event.PhaseStart:
		start := e.Since.Sub(t.Attach.Time.Time)
		// An event's times are rounded to a millisecond, so close the gap that rounding leaves.
		if n := len(t.Visits); n > 0 && start-t.Visits[n-1].End <= time.Millisecond {
			t.Visits[n-1].End = max(start, t.Visits[n-1].Start)
		}
		t.Visits = append(t.Visits, Visit{Phase: e.Phase, Start: start})
	case event.Steady:
		t.Steady = append(t.Steady, max(0, e.Time.Sub(t.Attach.Time.Time)))
	case event.Gap:
		t.Gaps = append(t.Gaps, Gap{cmp.Or(e.Since, e.Time).Sub(t.Attach.Time.Time), e.Time.Sub(t.Attach.Time.Time), e.Reason})
	case event.PhaseEnd:
		t.end(e)
	case event.Detach:
		t.Detach, t.Length = *e, max(profile.Resolution, e.Time.Sub(t.Attach.Time.Time))
		if n := len(t.Visits); n > 0 && t.Length-t.Visits[n-1].End <= time.Millisecond {
			t.Visits[n-1].End = t.Length
		}
	}
}

func (t *Timeline) end(e *event.Event) {
	visit, length := &t.Visits[len(t.Visits)-1], time.Duration(e.DurationMS)*time.Millisecond
	if length == 0 { // the visit had the wrong id, and begins again under another id
		t.Visits = t.Visits[:len(t.Visits)-1]
		return
	}
	visit.End, visit.Resources = visit.Start+length, e.Resources
	p := t.Phases[e.Phase]
	if p == nil {
		p = &Phase{ID: e.Phase}
		t.Phases[e.Phase] = p
	}
	p.Label = e.Label
	p.Visits++
	p.Duration += length
	if used := e.Resources; used != nil {
		p.Resources = &event.Resources{
			Cores: *p.cores.add(&used.Cores, length), KernelShare: p.kernelShare.add(used.KernelShare, length),
			FaultsPerS: p.faults.add(used.FaultsPerS, length), SwitchesPerS: p.switches.add(used.SwitchesPerS, length), IPC: p.ipc.value,
		}
		if used.IPC > 0 {
			p.Resources.IPC = *p.ipc.add(&used.IPC, length)
		}
	}
}

// A mean averages a figure over the time in which the figure was measured.
type mean struct {
	value    float64
	measured time.Duration
}

// add takes a visit's figure, which is nil if it was not measured. It returns the mean, or nil if there is none yet.
func (m *mean) add(figure *float64, length time.Duration) *float64 {
	if figure != nil {
		m.measured += length
		m.value += (*figure - m.value) * float64(length) / float64(m.measured)
	}
	if m.measured == 0 {
		return nil
	}
	return &m.value
}

// IDs returns the ids of the phases, in order.
func (t *Timeline) IDs() []int { return slices.Sorted(maps.Keys(t.Phases)) }

// A Cursor follows a timeline through a profile.
type Cursor struct{ visits []Visit }

// Cursor returns a cursor at the start.
func (t *Timeline) Cursor() *Cursor { return &Cursor{t.Visits} }

// PhaseAt returns the phase at a time, or 0 between phases. Times must not decrease from call to call.
func (c *Cursor) PhaseAt(at time.Duration) int {
	for len(c.visits) > 0 && (at > c.visits[0].End || len(c.visits) > 1 && at >= c.visits[1].Start) {
		c.visits = c.visits[1:]
	}
	if len(c.visits) == 0 || at < c.visits[0].Start {
		return 0
	}
	return c.visits[0].Phase
}
