package main

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"phased/event"
	"phased/test/needs"
)

func TestShortVisitsHaveTheirOwnFiguresOrNone(t *testing.T) {
	app := built(t, "cc", "-O1", "testdata/resources.c")
	eachUser(t, func(t *testing.T, as user) {
		lengths := strings.Fields("700 700 150 400 400 150 250 250 150 150 700 700")
		measured := 0
		for _, e := range ofKind(watch(t, as(phased(slices.Concat([]string{"run", "-o", "-", fastRate, app}, lengths)...))).finish(), event.PhaseEnd) {
			if e.Resources == nil || e.FaultsPerS == nil {
				continue
			}
			// Per second of CPU time, touch gives some 50,000 faults.
			if measured++; (*e.FaultsPerS/e.Cores > 8000) != (e.Label == "touch") {
				t.Errorf("%s: %v", e.Label, e)
			}
		}
		if measured < 4 {
			t.Errorf("only %d visits have figures", measured)
		}
	})
}

func TestChildrenAreCountedOnce(t *testing.T) {
	app := built(t, "cc", "-O1", "-static", "testdata/resources.c")
	eachUser(t, func(t *testing.T, as user) {
		// One child runs at a time, and many end between two readings.
		script := `for i in $(seq 150); do "$0" 15; done; "$0" 300; "$0" 300`
		cmd := as(phased("run", "-o", "-", fastRate, "--min-phase", "500ms", "sh", "-c", script, app))
		counted := 0.0
		for _, e := range ofKind(watch(t, cmd).finish(), event.PhaseEnd) {
			if e.Resources != nil {
				counted += e.Cores * float64(e.DurationMS)
			}
		}
		if used := float64((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Milliseconds()); counted < 0.5*used || counted > 1.25*used {
			t.Errorf("%.0f ms were counted, and %.0f used", counted, used)
		}
	})
}

func TestHoldCountsOnlyTimeInThePhase(t *testing.T) {
	needs.PerfEvents(t)
	s := serve(t, `
targets: [{name: app, match: {exe: DIR/app}}]
rules: [{when: {function: "*"}, hold: 700ms, run: [sh, -c, 'echo held $PHASE_LABEL >&2']}]`)
	target := s.install(t, "app", compile(t, "target"), "worker", "job alpha")
	s.awaitPhase("alpha")
	check(t, target.Process.Signal(syscall.SIGSTOP))
	end := s.await(event.PhaseEnd)
	check(t, target.Process.Signal(syscall.SIGCONT))
	target.do("job beta")
	eventually(t, "the rule runs for beta", func() bool { return strings.Contains(s.stderr.String(), "held beta") })
	if end.DurationMS < 700 && strings.Contains(s.stderr.String(), "held alpha") {
		t.Errorf("it ran for %v", end)
	}
}
