// Package top is the live view of targets and their phases on a terminal.
package top

import (
	"cmp"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"phased/event"
)

// Gone tells the view that the source of events has gone, and why.
type Gone string

type tick time.Time

const (
	frame       = 250 * time.Millisecond
	keptChanges = 2000 // of each target
)

// A Model takes [event.Event] and [Gone] messages.
type Model struct {
	Title string

	targets       []*target
	selected      int
	gone          Gone
	now           time.Time
	cell          time.Duration // of a timeline
	width, height int
}

type target struct {
	event.TargetStatus
	start   event.Event // of the present phase
	changes []change
}

// A change is when a phase began: 0 for none, or idle.
type change struct {
	at    time.Time
	phase int
}

const idle = -1

// Init starts the clock.
func (m *Model) Init() tea.Cmd {
	m.now, m.cell = time.Now(), 500*time.Millisecond
	return nextFrame()
}

func nextFrame() tea.Cmd { return tea.Tick(frame, func(now time.Time) tea.Msg { return tick(now) }) }

// Update takes a message.
func (m *Model) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	switch message := message.(type) {
	case tick:
		m.now = time.Time(message)
		return m, nextFrame()
	case tea.WindowSizeMsg:
		m.width, m.height = message.Width, message.Height
	case tea.KeyPressMsg:
		return m, m.press(message.String())
	case Gone:
		m.gone = message
		for _, t := range m.targets {
			t.enter(event.Waiting, 0, m.now)
		}
	case event.Event:
		m.gone = ""
		m.take(message)
	}
	return m, nil
}

func (m *Model) press(key string) tea.Cmd {
	switch key {
	case "q", "ctrl+c", "esc":
		return tea.Quit
	case "up", "k":
		m.selected = max(0, m.selected-1)
	case "down", "j":
		m.selected = max(0, min(len(m.targets)-1, m.selected+1))
	case "+", "=":
		m.cell = max(m.cell/2, 125*time.Millisecond)
	case "-":
		m.cell = min(m.cell*2, 64*time.Second)
	}
	return nil
}

func (m *Model) take(e event.Event) {
	switch e.Kind {
	case event.Status:
		if m.gone = Gone(e.Error); e.Error == "" {
			m.takeStatus(e.Targets)
		}
	case event.Attach:
		t := m.find(e.Target, e.PID)
		t.Source = e.Source
		t.enter(event.Starting, 0, e.Time.Time)
	case event.PhaseStart:
		t := m.find(e.Target, e.PID)
		t.enter(event.InPhase, e.Phase, e.Since.Time)
		t.start = e
	case event.Idle:
		m.find(e.Target, e.PID).enter(event.Idling, idle, e.Since.Time)
	case event.Detach:
		m.find(e.Target, e.PID).enter(event.Waiting, 0, e.Time.Time)
	}
}

// takeStatus learns the costs, and which targets wait for a process. All else comes sooner in events.
func (m *Model) takeStatus(all []event.TargetStatus) {
	for _, s := range all {
		if i := slices.IndexFunc(m.targets, func(t *target) bool { return t.Target == s.Target }); s.State == event.Waiting && i >= 0 {
			m.targets[i].Error = s.Error
		} else {
			t := m.find(s.Target, s.PID)
			t.Overhead, t.Error, t.State = s.Overhead, s.Error, cmp.Or(t.State, s.State)
		}
	}
	m.targets = slices.DeleteFunc(m.targets, func(t *target) bool {
		return t.State == event.Waiting && !slices.ContainsFunc(all, func(s event.TargetStatus) bool { return s.Target == t.Target && s.State == event.Waiting })
	})
	m.selected = max(0, min(len(m.targets)-1, m.selected))
}

// find returns a target's row. One that has restarted keeps its row, and its timeline.
func (m *Model) find(name string, pid int) *target {
	i := slices.IndexFunc(m.targets, func(t *target) bool { return t.Target == name && t.PID == pid })
	if i < 0 {
		i = slices.IndexFunc(m.targets, func(t *target) bool { return t.Target == name && t.State == event.Waiting })
	}
	if i < 0 {
		i, _ = slices.BinarySearchFunc(m.targets, name, func(t *target, name string) int { return cmp.Compare(t.Target, name) })
		m.targets = slices.Insert(m.targets, i, new(target))
	}
	m.targets[i].Target, m.targets[i].PID = name, pid
	return m.targets[i]
}

func (t *target) enter(state string, phase int, since time.Time) {
	t.State, t.Phase, t.Since = state, phase, event.Time{Time: since}
	t.changes = slices.DeleteFunc(t.changes, func(c change) bool { return !c.at.Before(since) })
	t.changes = append(t.changes[max(0, len(t.changes)-keptChanges):], change{since, phase})
}

func (t *target) phaseAt(at time.Time) int {
	i, _ := slices.BinarySearchFunc(t.changes, at, func(c change, at time.Time) int { return c.at.Compare(at) })
	if i == 0 {
		return 0
	}
	return t.changes[i-1].phase
}
