package top

import (
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"phased/event"
)

func TestReasonsAreShownWhileTheyHold(t *testing.T) {
	m := new(model)
	m.Init()
	m.Update(tea.WindowSizeMsg{Width: 100, Height: 30})
	waiting := func(reason string) []event.TargetStatus {
		return []event.TargetStatus{{Target: "a", State: event.Waiting}, {Target: "b", State: event.Waiting, Error: reason}}
	}
	for i, report := range []event.Report{{Targets: waiting("")}, {Targets: waiting("trouble")}, {Targets: waiting("")}, {Error: "trouble"}} {
		m.Update(event.Event{Common: event.Common{Kind: event.Status}, Report: report})
		if screen := m.View().Content; strings.Contains(screen, "trouble") != (i%2 == 1) || len(m.rows) != 2 {
			t.Errorf("%+v gives:\n%s", report, screen)
		}
	}
}
