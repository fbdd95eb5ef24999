package main

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"phased/event"
	"phased/internal/needs"
)

func TestFileSystemThatStopsAnswering(t *testing.T) {
	needs.Root(t)
	if _, err := os.Stat("/dev/fuse"); err != nil {
		needs.Missing(t, "needs FUSE")
	}
	files, mount := openFolder(t), openFolder(t)
	put(t, files+"/remote", contents(t, compile(t, "target")))
	fuse := exec.Command(needs.Program(t, "bindfs"), "-f", files, mount)
	fuse.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	server := start(t, fuse)
	remote := "/proc/" + server.pid() + "/root" + mount + "/remote"
	eventually(t, "it is mounted", func() bool { return exec.Command("test", "-e", remote).Run() == nil })
	// Go cannot be interrupted while its own child executes, so another program does that.
	target := start(t, exec.Command("env", remote))
	target.do("worker", "job alpha")
	check(t, server.Process.Signal(syscall.SIGSTOP))

	s := serve(t, "targets: [{name: remote, match: {pid: "+strconv.Itoa(target.Process.Pid)+"}}, {name: app, match: {exe: DIR/app}}]\n")
	defer server.Process.Signal(syscall.SIGCONT) //nolint:errcheck // a failed test must not wait for it
	eventually(t, "the daemon warns", func() bool { return strings.Contains(s.stderr.String(), "remote: its files are not answering") })
	local := s.install(t, "app", compile(t, "target"), "worker", "job beta")
	s.expectPhase("beta", "app")
	local.do("job gamma")
	s.expectPhase("gamma_", "app")

	check(t, server.Process.Signal(syscall.SIGCONT))
	s.expectPhase("alpha", "remote")
	if last := s.stop(); last.Kind != event.Detach {
		t.Errorf("got %v", last)
	}
}
