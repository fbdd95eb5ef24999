package ui

import (
	"testing"

	"phased/event"
)

func TestNamelessJITCodeGetsOneHint(t *testing.T) {
	hints := 0
	h := Hinter{Say: func(error) { hints++ }}
	for _, step := range []struct {
		hottest string
		hints   int
	}{{"fib app.js:2:13", 0}, {"libz.so+0x40", 0}, {"[jit]+0x1000", 1}, {"[jit]+0x2000", 1}} {
		if h.See(&event.Event{Started: event.Started{Top: []event.Function{{Function: step.hottest}}}}); hints != step.hints {
			t.Errorf("%d hints after %s", hints, step.hottest)
		}
	}
}
