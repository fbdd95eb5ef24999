package rules

import (
	"testing"
	"time"

	"phased/event"
	"phased/internal/output"
)

func TestIdleTargetsWaitsAreTestedAgain(t *testing.T) {
	e := Start(true, func(error) {})
	defer e.Close()
	e.SetRules([]Rule{{When: Condition{Idle: true, Waiting: "lock"}, Hold: 2 * time.Second, Run: []string{"true"}}})
	idle := &event.Event{Common: event.Common{Kind: event.Idle, Target: "a"}}
	e.Send(idle, nil)
	for second, step := range []struct {
		threads float64
		runs    bool
	}{{0, false}, {0.4, false}, {0.5, false}, {0.3, false}, {1, true}, {0.2, false}} {
		held := time.Duration(second) * time.Second
		e.ReviewWaits(output.KeyOf(idle), held, func() []event.Wait {
			return []event.Wait{{Kind: "event", Threads: 9}, {Kind: "lock", Threads: step.threads / 2}, {Kind: "lock", Threads: step.threads / 2}}
		})
		e.Advance("a", 0, held)
		if runs := len(e.active) == 1 && e.active[0].run != nil; runs != step.runs {
			t.Errorf("at second %d, the rule runs: %t", second, runs)
		}
	}
}
