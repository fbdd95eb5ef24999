package main

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"

	"phased/event"
	"phased/test/needs"
)

// A waiting is a `phased wait` that has been started.
type waiting struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr bytes.Buffer
}

func startWait(t *testing.T, args ...string) *waiting {
	w := &waiting{Cmd: phased(append([]string{"wait", "--timeout", "2m"}, args...)...), t: t}
	w.Stdout, w.Stderr = &w.stdout, &w.stderr
	check(t, w.Start())
	t.Cleanup(func() { _ = w.Process.Kill() })
	return w
}

func (w *waiting) gives(kind event.Kind) event.Event {
	w.t.Helper()
	if err := w.Wait(); err != nil {
		w.t.Fatalf("%v: %s", err, &w.stderr)
	}
	e := parseEvent(w.t, w.stdout.String())
	if e.Kind != kind {
		w.t.Errorf("got %v", e)
	}
	return e
}

func (w *waiting) fails(status int, message string) {
	w.t.Helper()
	if _ = w.Wait(); w.ProcessState.ExitCode() != status || !strings.Contains(w.stderr.String(), message) || w.stdout.Len() > 0 {
		w.t.Errorf("%q gave %v, %q and %q", w.Args, w.ProcessState, &w.stdout, &w.stderr)
	}
}

func TestWaitForAProcess(t *testing.T) {
	needs.PerfEvents(t)
	target := startTarget(t)
	startWait(t, "-p", target.pid(), "--idle").gives(event.Idle)
	startWait(t, "-p", target.pid(), "--steady", "--timeout", "2s").fails(124, "gave up after 2s")
	beta := startWait(t, "-p", target.pid(), "--function", "bet?")
	target.do("worker", "job alpha")
	startWait(t, "-p", target.pid(), "--steady").gives(event.Steady)
	target.do("job beta")
	if e := beta.gives(event.PhaseStart); e.Top[0].Function != "beta" {
		t.Errorf("got %v", e)
	}
	brief := exec.Command("sleep", "5")
	startWait(t, "-p", start(t, brief).pid(), "--steady").fails(1, "the target ended first")
}

func TestWaitAsksTheDaemon(t *testing.T) {
	s := serve(t, oneTarget+"rules: [{when: {steady: true}, run: [sh, -c, 'echo $PHASE_EVENT >> DIR/warm']}, {when: {new: true}, run: [sh, -c, 'echo $PHASE_FUNCTION >> DIR/new']}]")
	ask := func(args ...string) *waiting {
		return startWait(t, append([]string{"--socket", s.path("socket"), "--target", "app"}, args...)...)
	}
	ask("--idle", "--target", "ap").fails(1, `no target "ap": give one of ["app"]`)
	steady := ask("--steady") // before there is a process
	first := s.install(t, "app", compile(t, "target"), "worker", "job alpha")
	steady.gives(event.Steady)
	if e := ask("--steady").gives(event.Steady); !e.Replayed || !s.status(t)[0].Steady {
		t.Errorf("got %v and %+v", e, s.status(t))
	}
	ask("--function", "start_thread").gives(event.PhaseStart) // which no event names

	second := start(t, exec.Command(s.path("app")))
	eventually(t, "there are two instances", func() bool { return len(s.status(t)) == 2 })
	ask("--steady", "--timeout", "1s").fails(124, "gave up")
	ask("--idle", "-p", second.pid()).gives(event.Idle)
	ask("--idle", "-p", "1").fails(1, "app has no instance 1")

	first.do("job beta")
	eventually(t, "the new phase has run its rule", func() bool { return strings.Contains(s.read("new"), "beta") })
	if got := s.read("warm"); got != "steady\n" {
		t.Errorf("the rule on steady got %q", got)
	}
}

func TestWaitRefusesMisuse(t *testing.T) {
	for args, message := range map[string]string{
		"-p 1":                            "wait for what?",
		"--steady":                        "which process?",
		"-p 1 --idle --function f":        "runs no function",
		"-p 1 --idle --timeout 0s":        "above zero",
		"--target app --name sshd --idle": "leave out --name",
	} {
		startWait(t, strings.Fields(args)...).fails(2, message)
	}
	startWait(t, "--target", "app", "--idle", "--socket", t.TempDir()+"/none").fails(1, "no daemon is listening")
}
