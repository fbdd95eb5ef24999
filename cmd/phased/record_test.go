package main

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"phased/event"
	"phased/test/needs"
)

func TestReplayGivesTheEventsOfTheLiveRun(t *testing.T) {
	for _, flags := range [][]string{{}, {"--min-phase", "150ms", "--source", "site"}, {"--detector", "paper", "--chunk-size", "300", "--threshold", "mean"}} {
		path := filepath.Join(t.TempDir(), "trace")
		target := startTarget(t, "worker", "job alpha")
		w := attach(t, target, append(flags, "--record", path)...)
		for _, job := range []string{"alpha", "beta", "gamma", "beta"} {
			target.do("job " + job)
			w.awaitPhase(job)
		}
		target.do("job rest")
		w.await(event.Idle)
		w.stop()
		if replayed := watch(t, phased("replay", path)).finish(); !reflect.DeepEqual(replayed, w.events) {
			t.Errorf("with %q, live:\n%sreplayed:\n%s", flags, describe(w.events), describe(replayed))
		}
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("the trace is %v, %v", info, err)
		}
	}
}

func TestKilledRecorderLeavesATrace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace")
	target := startTarget(t, "worker", "job alpha")
	w := attach(t, target, "--record", path)
	w.awaitPhase("alpha")
	target.do("job rest")
	w.await(event.Idle) // a second later
	check(t, w.cmd.Process.Kill())
	replay := watch(t, phased("replay", path))
	replay.awaitPhase("alpha")
	if last := replay.await(event.Detach); last.Reason != "truncated" {
		t.Errorf("got %v", last)
	}
	if replay.finish(); replay.stderr.String() == "" {
		t.Error("there was no warning")
	}
}

func TestCommandThatCannotRunLeavesTheOldTrace(t *testing.T) {
	needs.PerfEvents(t)
	dir := t.TempDir()
	script, trace := put(t, dir+"/script", []byte("#!/no/such/shell\n")), put(t, dir+"/trace", []byte("old"))
	out, err := phased("record", "--force", "-o", trace, "--", script).CombinedOutput()
	if err == nil || strings.Contains(string(out), "recorded") || string(contents(t, trace)) != "old" {
		t.Errorf("got %v: %s", err, out)
	}
	check(t, phased("record", "--force", "-o", trace, "--", "true").Run())
	check(t, phased("replay", trace).Run())
}

func TestLogIsNotTheConfiguration(t *testing.T) {
	config := put(t, t.TempDir()+"/phased.yaml", []byte("targets: []\n"))
	expectRefusal(t, phased("daemon", "--check", "-c", config, "--log", config), "is also the configuration")
}
