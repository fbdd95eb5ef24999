package daemon

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"phased/event"
	"phased/internal/output"
)

func TestFunctionLabelsAreBounded(t *testing.T) {
	ts, present := totals{}, output.Present{}
	for i := range 1000 {
		e := &event.Event{Common: event.Common{Kind: event.PhaseStart, Target: "app"}}
		e.Top = []event.Function{{Function: fmt.Sprint(i, strings.Repeat("é", 500))}}
		ts.note(e, present)
		present.Note(e)
	}
	seconds := ts.of("app").seconds
	if _, ok := seconds[otherFunctions]; !ok || len(seconds) != maxFunctions+1 {
		t.Errorf("there are %d labels", len(seconds))
	}
	for label := range seconds {
		if len(label) > maxLabelLength || !utf8.ValidString(label) {
			t.Errorf("a label is %q", label)
		}
	}
}
