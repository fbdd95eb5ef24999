package main

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

// gated is a command that notes its start, waits for a file, prints more than a pipe holds, and notes its end.
const gated = `[sh, -c, 'echo $PHASE_ACTION >> DIR/done; until [ -e DIR/$PHASE_ACTION ]; do sleep 0.01; done; seq 30000 && echo end >> DIR/done']`

const gatedRule = "rules: [{when: {function: beta}, run: " + gated + ", undo: " + gated + "}]\n"

func (s *service) awaitDone(t *testing.T, want string) {
	t.Helper()
	eventually(t, "the commands were "+want, func() bool { return strings.Join(strings.Fields(s.read("done")), " ") == want })
}

func (s *service) openGate(t *testing.T, action string) {
	check(t, os.WriteFile(s.path(action), nil, 0o600))
}

// crashAndRestart restarts the daemon with no rules while a command is in flight.
func (s *service) crashAndRestart(t *testing.T) {
	check(t, s.cmd.Process.Kill())
	_, _ = s.cmd.Process.Wait()
	s.configure(t, "")
	s.start(t)
	eventually(t, "the daemon waits", func() bool { return strings.Contains(s.stderr.String(), "still running") })
}

func TestCommandsInFlightOutliveCrashesAndRunOnce(t *testing.T) {
	s := serve(t, oneTarget+gatedRule)
	app := s.install(t, "app", compile(t, "target"), "worker", "job beta")
	s.awaitDone(t, "run")
	app.do("exit")
	s.crashAndRestart(t)
	s.openGate(t, "run")
	s.awaitDone(t, "run end undo")
	s.crashAndRestart(t)
	s.openGate(t, "undo")
	s.stop()
	s.awaitDone(t, "run end undo end")
}

func TestRunThatOutlivesACrashStillTimesOut(t *testing.T) {
	s := serve(t, oneTarget+strings.Replace(gatedRule, "run:", "timeout: 1s, run:", 1))
	s.openGate(t, "undo")
	s.install(t, "app", compile(t, "target"), "worker", "job beta")
	s.awaitDone(t, "run")
	check(t, s.cmd.Process.Kill())
	_, _ = s.cmd.Process.Wait()
	s.configure(t, "")
	s.start(t)
	s.awaitDone(t, "run undo end")
	s.stop()
}

func TestRepeatedCtrlCUndoesWhateverBecomesOfTheOutput(t *testing.T) {
	for _, reader := range []string{"gone", "stalled"} {
		t.Run(reader, func(t *testing.T) {
			s := serve(t, oneTarget+gatedRule)
			s.stop()
			unread, output, err := os.Pipe()
			check(t, err)
			defer unread.Close()
			daemon := phased("daemon", "--config", s.path("phased.yaml"), "--state-dir", "")
			daemon.Stdout, daemon.Stderr, daemon.SysProcAttr = output, output, &syscall.SysProcAttr{Setpgid: true}
			check(t, daemon.Start())
			t.Cleanup(func() { _ = daemon.Process.Kill() })
			check(t, output.Close())
			if reader == "gone" {
				check(t, unread.Close())
			}
			s.openGate(t, "run")
			s.install(t, "app", compile(t, "target"), "worker", "job beta")
			for _, done := range []string{"run end", "run end undo"} {
				s.awaitDone(t, done)
				check(t, syscall.Kill(-daemon.Process.Pid, syscall.SIGINT))
			}
			s.openGate(t, "undo")
			check(t, daemon.Wait())
			s.awaitDone(t, "run end undo end")
		})
	}
}
