package main

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"phased/event"
	"phased/test/needs"
)

// serveFUSE returns a file system's server, and the path in it of a copy of a file.
func serveFUSE(t *testing.T, file string) (*program, string) {
	needs.Root(t)
	if _, err := os.Stat("/dev/fuse"); err != nil {
		needs.Missing(t, "needs FUSE")
	}
	files, mount := openFolder(t), openFolder(t)
	put(t, files+"/remote", contents(t, file))
	fuse := exec.Command(needs.Program(t, "bindfs"), "-f", files, mount)
	fuse.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	server := start(t, fuse)
	remote := "/proc/" + server.pid() + "/root" + mount + "/remote"
	eventually(t, "it is mounted", func() bool { return exec.Command("test", "-e", remote).Run() == nil })
	return server, remote
}

func TestTargetThatHoldsItsMappingsLocked(t *testing.T) {
	server, remote := serveFUSE(t, "testdata/mapper.c")
	target := start(t, exec.Command(built(t, "cc", "-O1", "-pthread", "testdata/mapper.c")))
	target.do("dirty " + remote)
	check(t, server.Process.Signal(syscall.SIGSTOP))
	defer server.Process.Signal(syscall.SIGCONT) //nolint:errcheck // a failed test must not wait for it
	target.do("replace it")
	eventually(t, "its mappings cannot be read", func() bool {
		return exec.Command("timeout", "0.3", "cat", "/proc/"+target.pid()+"/maps").Run() != nil
	})

	s := serve(t, "targets: [{name: locked, match: {pid: "+target.pid()+"}}, {name: app, match: {exe: DIR/app}}]\n")
	s.install(t, "app", compile(t, "target"), "worker", "job beta")
	s.expectPhase("beta", "app")
	s.until("gap", func(e event.Event) bool { return e.Target == "locked" && e.Reason == "mappings locked" })
	check(t, server.Process.Signal(syscall.SIGCONT))
	if e := s.until("phase", func(e event.Event) bool { return e.Target == "locked" && e.Kind == event.PhaseStart }); e.Label != "spin" {
		t.Errorf("got %v", e)
	}
}

func TestFileSystemThatStopsAnswering(t *testing.T) {
	server, remote := serveFUSE(t, compile(t, "target"))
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
