package top

import (
	"cmp"
	"maps"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"phased/event"
)

// disconnected tells the view that the source of events has gone, and why.
type disconnected string

type tick time.Time

const (
	frame       = 250 * time.Millisecond
	keptChanges = 2000 // of each target
)

// A model takes [event.Event] and [disconnected] messages.
type model struct {
	title string

	rows          []*row
	selected      int
	gone          disconnected
	now           time.Time
	cell          time.Duration // the time that one cell of a timeline covers
	width, height int
}

// A row is one instance, or a target that is waiting for a process.
type row struct {
	event.TargetStatus
	start   event.Event  // of the present phase
	waits   []event.Wait // of that, or of the present idleness
	changes []change
	labels  map[int]string // by phase, of those among the changes
}

// A change is the start of a phase. The phase may also be 0, for none, or idle.
type change struct {
	at    time.Time
	phase int
}

const idle = -1

// Init starts the clock.
func (m *model) Init() tea.Cmd {
	m.now, m.cell = time.Now(), 500*time.Millisecond
	return nextFrame()
}

func nextFrame() tea.Cmd { return tea.Tick(frame, func(now time.Time) tea.Msg { return tick(now) }) }

// Update takes a message.
func (m *model) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	switch message := message.(type) {
	case tick:
		m.now = time.Time(message)
		return m, nextFrame()
	case tea.WindowSizeMsg:
		m.width, m.height = message.Width, message.Height
	case tea.KeyPressMsg:
		return m, m.press(message.String())
	case disconnected:
		m.gone = message
		for _, r := range m.rows {
			r.enter(event.Waiting, 0, m.now)
		}
	case event.Event:
		m.gone = ""
		m.take(message)
	}
	return m, nil
}

func (m *model) press(key string) tea.Cmd {
	switch key {
	case "q", "ctrl+c", "esc":
		return tea.Quit
	case "up", "k":
		m.selected = max(0, m.selected-1)
	case "down", "j":
		m.selected = max(0, min(len(m.rows)-1, m.selected+1))
	case "+", "=":
		m.cell = max(m.cell/2, 125*time.Millisecond)
	case "-":
		m.cell = min(m.cell*2, 64*time.Second)
	}
	return nil
}

func (m *model) take(e event.Event) {
	switch e.Kind {
	case event.Status:
		if m.gone = disconnected(e.Error); e.Error == "" {
			m.takeStatus(e.Targets)
		}
	case event.Attach:
		r := m.find(e.Target, e.PID)
		r.Source, r.Steady = e.Source, false
		r.enter(event.Starting, 0, e.Time.Time)
	case event.PhaseStart:
		r := m.find(e.Target, e.PID)
		r.enter(event.InPhase, e.Phase, e.Since.Time)
		r.start, r.waits, r.labels[e.Phase] = e, e.Waits, e.Label
		if len(r.labels) > keptChanges {
			maps.DeleteFunc(r.labels, func(phase int, _ string) bool {
				return !slices.ContainsFunc(r.changes, func(c change) bool { return c.phase == phase })
			})
		}
	case event.Steady:
		m.find(e.Target, e.PID).Steady = true
	case event.Idle:
		r := m.find(e.Target, e.PID)
		r.enter(event.Idling, idle, e.Since.Time)
		r.waits = e.Waits
	case event.Detach:
		m.find(e.Target, e.PID).enter(event.Waiting, 0, e.Time.Time)
	}
}

// takeStatus learns the costs and the CPU use, and which targets wait for a process. Events report everything else sooner.
func (m *model) takeStatus(all []event.TargetStatus) {
	for _, s := range all {
		if i := slices.IndexFunc(m.rows, func(r *row) bool { return r.Target == s.Target }); s.State == event.Waiting && i >= 0 {
			m.rows[i].Error = s.Error
		} else {
			r := m.find(s.Target, s.PID)
			r.Overhead, r.Cores, r.Error, r.State = s.Overhead, s.Cores, s.Error, cmp.Or(r.State, s.State)
		}
	}
	m.rows = slices.DeleteFunc(m.rows, func(r *row) bool {
		return r.State == event.Waiting && !slices.ContainsFunc(all, func(s event.TargetStatus) bool { return s.Target == r.Target && s.State == event.Waiting })
	})
	m.selected = max(0, min(len(m.rows)-1, m.selected))
}

// find returns a target's row. A target that has restarted keeps its row, and its timeline.
func (m *model) find(name string, pid int) *row {
	i := slices.IndexFunc(m.rows, func(r *row) bool { return r.Target == name && r.PID == pid })
	if i < 0 {
		i = slices.IndexFunc(m.rows, func(r *row) bool { return r.Target == name && r.State == event.Waiting })
	}
	if i < 0 {
		i, _ = slices.BinarySearchFunc(m.rows, name, func(r *row, name string) int { return cmp.Compare(r.Target, name) })
		m.rows = slices.Insert(m.rows, i, &row{labels: map[int]string{}})
	}
	m.rows[i].Target, m.rows[i].PID = name, pid
	return m.rows[i]
}

func (r *row) enter(state string, phase int, since time.Time) {
	r.State, r.Phase, r.Since = state, phase, event.Time{Time: since}
	r.changes = slices.DeleteFunc(r.changes, func(c change) bool { return !c.at.Before(since) })
	r.changes = append(r.changes[max(0, len(r.changes)-keptChanges):], change{since, phase})
}

func (r *row) phaseAt(at time.Time) int {
	i, _ := slices.BinarySearchFunc(r.changes, at, func(c change, at time.Time) int { return c.at.Compare(at) })
	if i == 0 {
		return 0
	}
	return r.changes[i-1].phase
}
