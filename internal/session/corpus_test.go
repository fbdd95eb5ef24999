package session

import (
	"os"
	"slices"
	"testing"

	"phased/event"
	"phased/internal/profile/trace"
	"phased/word/profile"
)

// The traces are of test/workload: two rounds of its four tasks, and one task for eight seconds.
func TestRecordedWorkloads(t *testing.T) {
	for name, want := range map[string]struct {
		phases    []int
		lastLabel string
	}{
		"tasks":  {[]int{1, 2, 3, 4, 1, 2, 3, 4}, "main.decode"},
		"steady": {[]int{1}, "encoding/json.(*decodeState).value"},
	} {
		file, err := os.Open("testdata/" + name + ".trace")
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		var phases []int
		var label string
		s := New(Defaults(), nil, func(e *event.Event) {
			if e.Kind == event.PhaseStart {
				phases, label = append(phases, e.Phase), e.Label
			}
		})
		err = trace.Read(file, func(trace.Context) (profile.Sink, error) { return s, nil }, func(err error) { t.Error(err) })
		if err != nil || !slices.Equal(phases, want.phases) || label != want.lastLabel {
			t.Errorf("%s: got %v, %q and %v", name, phases, label, err)
		}
	}
}
