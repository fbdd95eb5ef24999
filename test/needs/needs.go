// Package needs lets a test state what it needs of the machine. Where that is missing the test
// skips with the reason, except in CI, where it fails: CI must run everything that it can.
package needs

import (
	"os"
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"
)

// Root ends the test unless it runs as root, with the capabilities that a container may have taken away.
func Root(t testing.TB) {
	t.Helper()
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	if os.Geteuid() != 0 || err != nil || sets[0].Effective&(1<<unix.CAP_SYS_ADMIN) == 0 {
		Missing(t, "needs root")
	}
}

// PerfEvents ends the test unless it may sample its own processes.
func PerfEvents(t testing.TB) {
	t.Helper()
	attr := unix.PerfEventAttr{Type: unix.PERF_TYPE_SOFTWARE, Size: unix.PERF_ATTR_SIZE_VER0, Bits: unix.PerfBitExcludeKernel}
	fd, err := unix.PerfEventOpen(&attr, 0, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		Missing(t, "needs perf events: "+err.Error())
	}
	_ = unix.Close(fd)
}

// Program returns the path of a program, and ends the test if it is not installed.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "needs the program "+name)
	}
	return path
}

// Missing ends the test because something is missing. The test skips, or fails in CI, which must provide everything.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}
