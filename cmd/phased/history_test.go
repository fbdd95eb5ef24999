package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"phased/event"
	"phased/internal/analysis/explain"
)

// history returns the arguments of a command that reads the service's history.
func (s *service) history(command string, more ...string) []string {
	return append([]string{command, "--config", s.path("phased.yaml"), "--target", "app"}, more...)
}

// awaitHistory waits until the history reaches a time.
func (s *service) awaitHistory(t *testing.T, at time.Time) {
	t.Helper()
	eventually(t, "the history has that time", func() bool { return phased(s.history("replay", "--since", stamp(at))...).Run() == nil })
}

func stamp(at time.Time) string { return at.Format(time.RFC3339Nano) }

func phaseIDs(t *testing.T, args ...string) (ids []int) {
	t.Helper()
	out, err := phased(append(args, "--format", "json")...).Output()
	check(t, err)
	var x explain.Explanation
	check(t, json.Unmarshal(out, &x))
	for _, p := range x.Phases {
		if len(p.Functions) > 0 {
			ids = append(ids, p.Phase)
		}
	}
	return ids
}

func withoutSeq(events []event.Event) []event.Event {
	events = slices.Clone(events)
	for i := range events {
		events[i].Seq = 0
	}
	return events
}

func TestHistoryAcrossRestarts(t *testing.T) {
	s := serve(t, "history: 500MB\n"+oneTarget)
	first := s.install(t, "app", compile(t, "target"), "worker", "job alpha")
	alpha := s.awaitPhase("alpha")
	inAlpha := alpha.Time.Add(200 * time.Millisecond)
	s.awaitHistory(t, inAlpha.Add(time.Second))
	s.stop()
	announced := s.events
	s.start(t)
	s.awaitPhase("alpha")
	first.do("exit")
	s.await(event.Detach)
	second := s.install(t, "app", compile(t, "target"), "worker", "job beta")
	beta := s.awaitPhase("beta")
	s.awaitHistory(t, beta.Time.Add(time.Second))

	if ids := phaseIDs(t, s.history("explain", "--since", "-10m")...); !slices.Contains(ids, alpha.Phase) || !slices.Contains(ids, beta.Phase) {
		t.Errorf("while the daemon runs, the phases are %v", ids)
	}
	if ids := phaseIDs(t, s.history("explain", "-p", second.pid())...); slices.Contains(ids, alpha.Phase) || !slices.Contains(ids, beta.Phase) {
		t.Errorf("the second instance has the phases %v", ids)
	}
	s.stop()
	announced = withoutSeq(append(announced, s.events...))
	check(t, phased(s.history("export", "--format", "trace", "-o", s.path("all.trace"))...).Run())
	for _, args := range [][]string{s.history("replay"), {"replay", s.path("all.trace")}} {
		if replayed := withoutSeq(watch(t, phased(args...)).finish()); !reflect.DeepEqual(replayed, announced) {
			t.Errorf("%v gives\n%swant\n%s", args, describe(replayed), describe(announced))
		}
	}

	inside := []string{"--since", stamp(inAlpha), "--until", stamp(inAlpha.Add(500 * time.Millisecond))}
	check(t, phased(append(s.history("export", "--format", "trace", "-o", s.path("cut.trace")), inside...)...).Run())
	for _, args := range [][]string{s.history("replay", inside...), append([]string{"replay", s.path("all.trace")}, inside...), {"replay", s.path("cut.trace")}} {
		events := watch(t, phased(args...)).finish()
		starts := ofKind(events, event.PhaseStart)
		if len(starts) == 0 || starts[0].Phase != alpha.Phase || starts[0].Label != alpha.Label || !starts[0].Since.Equal(inAlpha) || events[len(events)-1].Reason != "cut" {
			t.Errorf("%v gives\n%s", args, describe(events))
		}
	}
	check(t, phased(append(s.history("report", "-o", s.path("page.html")), inside...)...).Run())
	if folded, err := phased(s.history("export", "--format", "folded")...).Output(); err != nil || !strings.Contains(string(folded), "alpha") || !strings.Contains(string(folded), "beta") {
		t.Errorf("the stacks are %s, %v", folded, err)
	}

	files, _ := filepath.Glob(s.path("state/history/*"))
	for _, path := range append(files, s.path("state/history"), s.path("cut.trace")) {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is not private: %v", path, err)
		}
	}
	for cause, args := range map[string][]string{
		`give one of ["app"]`:      s.history("explain", "--target", "ap"),
		"has no pid 1":             s.history("explain", "-p", "1"),
		"give a time such as":      s.history("explain", "--since", "last night"),
		"is not before --until":    s.history("replay", "--since", "-1m", "--until", "-2m"),
		"nothing was recorded":     s.history("replay", "--until", "yesterday"),
		"it runs from":             {"explain", s.path("cut.trace"), "--since", "+30s"},
		"give one or the other":    s.history("explain", s.path("cut.trace")),
		"there is no history in":   s.history("explain", "--state-dir", s.dir),
		"add --force":              s.history("export", "--format", "trace", "-o", s.path("cut.trace")),
		"that is being read":       s.history("export", "--format", "trace", "--force", "-o", files[0]),
		"it is kept in state_dir,": {"daemon", "--config", s.path("phased.yaml"), "--state-dir", "", "--check"},
	} {
		if out, err := phased(args...).CombinedOutput(); err == nil || !strings.Contains(string(out), cause) {
			t.Errorf("%v gives %v: %s", args, err, out)
		}
	}
}

func TestHistoryIsReloadedAndOutlivesAKill(t *testing.T) {
	s := serve(t, oneTarget)
	s.install(t, "app", compile(t, "target"), "worker", "job alpha")
	alpha := s.awaitPhase("alpha")
	if _, err := os.Stat(s.path("state/history")); err == nil {
		t.Error("there is a history, although none was asked for")
	}
	s.configure(t, "history: 10MB\n"+oneTarget)
	check(t, s.cmd.Process.Signal(syscall.SIGHUP))
	saved := time.Now().Add(time.Second).Truncate(time.Millisecond)
	s.awaitHistory(t, saved)
	check(t, s.cmd.Process.Kill())
	replay := watch(t, phased(s.history("replay")...))
	events := replay.finish()
	last := events[len(events)-1]
	if starts := ofKind(events, event.PhaseStart); len(starts) == 0 || starts[0].Phase != alpha.Phase || last.Time.Before(saved) || replay.stderr.String() != "" {
		t.Errorf("the history is\n%s%s", describe(events), replay.stderr)
	}
}
