package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"phased/event"
	"phased/internal/output/state"
	"phased/test/needs"
)

func TestTargetThatCannotStartIsListedAndTriedAgain(t *testing.T) {
	s := serve(t, "targets:\n")
	folder, err := state.Open(s.path("state"), func(err error) { t.Error(err) })
	check(t, err)
	held, err := folder.Phases("app")
	check(t, err)
	s.install(t, "app", compile(t, "target"), "worker")
	s.configure(t, oneTarget)
	check(t, s.cmd.Process.Signal(syscall.SIGHUP))
	eventually(t, "it is listed with its reason", func() bool {
		status := s.status(t)
		return len(status) == 1 && status[0].State == event.Waiting && strings.Contains(status[0].Error, "another phased")
	})
	check(t, held.Close())
	s.await(event.Attach)
	if status := s.status(t); status[0].Error != "" || strings.Count(s.stderr.String(), "another phased") != 1 {
		t.Errorf("the status is %+v, after %q", status, s.stderr)
	}
}

func TestReloadKeepsTheOrderOfTargets(t *testing.T) {
	const config = "targets: [{name: first, match: {exe: DIR/app}, min_phase: %s}, {name: rest, match: {exe: DIR/*}}]\n"
	s := serve(t, fmt.Sprintf(config, "1s"))
	s.install(t, "app", compile(t, "target"), "worker")
	s.await(event.Attach)
	s.configure(t, fmt.Sprintf(config, "2s"))
	check(t, s.cmd.Process.Signal(syscall.SIGHUP))
	if e := s.await(event.Attach); e.Target != "first" {
		t.Errorf("after the reload, the process went to %s", e.Target)
	}
}

func TestProcessThatCannotBeMatchedIsNamed(t *testing.T) {
	needs.Root(t)
	program := compile(t, "a-long-name-of-root's")
	start(t, exec.Command(program)).do("worker")
	for want, flags := range map[string][]string{
		"may not read its program's path": {"--exe", program},
		"give the whole name":             {"--name", filepath.Base(program)[:15]},
		"--unit is empty":                 {"--name", "a", "--unit", ""},
		"--thread is empty":               {"--name", "a", "--thread", ""},
		"a pid is positive":               {"--name", "a", "-p", "0"},
		"0.01 has no %":                   {"--name", "no-such-name", "--overhead", "0.01"},
	} {
		if out, err := unprivileged(phased(append([]string{"attach"}, flags...)...)).CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
			t.Errorf("%q gives %v: %s", flags, err, out)
		}
	}
}

func TestLongThreadName(t *testing.T) {
	target := start(t, exec.Command(compile(t, "a-program-whose-threads-have-its-name")))
	target.do("worker", "job alpha")
	attach(t, target, "--thread", "a-program-whose-threads-*").awaitPhase("alpha")
}
