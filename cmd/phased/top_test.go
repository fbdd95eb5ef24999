package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"phased/test/needs"
)

func TestTopInATerminal(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "tmux")
	tmux := func(args ...string) string {
		return string(outputOf(t, exec.Command(needs.Program(t, "tmux"), append([]string{"-u", "-f", os.DevNull, "-S", socket}, args...)...)))
	}
	shows := func(want ...string) {
		t.Helper()
		eventually(t, "the screen shows "+strings.Join(want, ", "), func() bool {
			screen := tmux("capture-pane", "-p")
			return !slices.ContainsFunc(want, func(text string) bool { return !strings.Contains(screen, text) })
		})
	}
	s := serve(t, oneTarget)
	app := s.install(t, "app", hostile(t), "worker", "job beta")
	t.Setenv("NO_COLOR", "1")
	t.Setenv("SHELL", "/bin/sh") // a service account's own is nologin
	tmux("new-session", "-d", "-x", "80", "-y", "24", phased("top", "--socket", s.path("socket")).String()+"; "+phased("top", "-p", app.pid()).String())
	t.Cleanup(func() { _ = exec.Command("tmux", "-S", socket, "kill-server").Run() })
	shows("phase 1", "beta", "111", "q quit")
	if screen := tmux("capture-pane", "-p", "-e"); strings.Contains(screen, "48;") {
		t.Errorf("there is colour:\n%q", screen)
	}
	app.do("job alpha")
	shows("phase 2", `a"\x1b[2J`)
	tmux("resize-window", "-x", "30", "-y", "5")
	shows("> app", "q quit")
	tmux("resize-window", "-x", "120", "-y", "40")
	s.stop()
	shows("The daemon has gone")
	s.start(t)
	shows("visit 2")
	tmux("send-keys", "q")
	shows("pid "+app.pid(), "phase 1")
	app.do("exit")
	shows("Sampling has ended")
}
