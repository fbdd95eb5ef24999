package top

import (
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"phased/event"
)

func TestPathAndThreadsAreShown(t *testing.T) {
	m := new(model)
	m.Init()
	m.Update(tea.WindowSizeMsg{Width: 80, Height: 24})
	m.Update(event.Event{
		Common:  event.Common{Kind: event.PhaseStart, Phase: 1, Label: "save"},
		Started: event.Started{Path: []string{"main", "save", "a\nb"}, Threads: []event.Thread{{Name: "io\x1b*", Process: "db", Share: 0.9}}},
	})
	if screen := m.View().Content; !strings.Contains(screen, `path: main > save > a\nb`) || !strings.Contains(screen, `threads: io\x1b* (db) 90%`) {
		t.Errorf("got:\n%s", screen)
	}
}
