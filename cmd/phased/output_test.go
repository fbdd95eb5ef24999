package main

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"phased/test/needs"
)

// TestOutputAsRoot runs in a mount namespace, where /dev and a small disk are the test's own.
func TestOutputAsRoot(t *testing.T) {
	needs.Root(t)
	needs.PerfEvents(t)
	needs.Program(t, "setpriv")
	cmd := exec.Command("sh", "-exc", `
		mount -t tmpfs dev /dev
		mknod -m 666 /dev/null c 1 3
		ln -s /proc/self/fd/1 /dev/stdout
		mount -t tmpfs -o size=64k,mode=755 disk "$PWD" && cd "$PWD"
		echo aaaabbbbccccddd > words && chmod 644 words
		explain="phased explain --input words words -o"
		nobody="setpriv --reuid 65534 --regid 65534 --clear-groups"
		fails() { if "$@"; then exit 1; fi; }
		$explain want

		$explain /dev/stdout > out
		test -L /dev/stdout
		cmp out want
		$explain /dev/null
		test -c /dev/null
		fails phased export --input words words --format words -o /dev/null
		test ! -e /dev/null.methods

		echo old > theirs && chown 65534:65534 theirs && chmod 640 theirs
		$explain theirs
		test "$(stat -c %u:%g:%a theirs)" = 65534:65534:640
		echo old > theirs
		$nobody $explain theirs
		cmp theirs want
		phased record -o theirs --force true
		test "$(stat -c %u:%a theirs)" = 65534:600

		mkdir -m 1777 shared
		$nobody sh -c 'echo old > shared/planted; echo old > shared/locked; chmod 444 shared/locked'
		fails phased record -o shared/planted --force true
		fails $nobody $explain shared/locked
		test "$(cat shared/planted shared/locked)" = "old
old"

		echo old > theirs
		fails phased report --input words words -o theirs
		fails $nobody phased report --input words words -o theirs
		test "$(cat theirs)" = old`)
	cmd.Dir = bin + "/output"
	check(t, os.Mkdir(cmd.Dir, 0o755))
	defer os.Remove(cmd.Dir)
	cmd.Env = append(cmd.Environ(), "PATH="+bin+":"+os.Getenv("PATH"))
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v:\n%s", err, out)
	}
}
