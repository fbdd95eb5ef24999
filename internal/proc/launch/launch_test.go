package launch

import (
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"phased/test/needs"
)

// Those who wait for the command's exec must not take the holder's own for it.
func TestHeldProcessHasNoExecToCome(t *testing.T) {
	runtime.LockOSThread() // a tracee answers only to the thread that seized it
	defer runtime.UnlockOSThread()
	for range 100 {
		command, err := Hold([]string{"true"})
		if err != nil {
			t.Fatal(err)
		}
		if _, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, unix.PTRACE_SEIZE, uintptr(command.Pid), 0, unix.PTRACE_O_TRACEEXEC, 0, 0); errno != 0 {
			command.Close()
			needs.Missing(t, "ptrace: "+errno.Error())
		}
		_ = command.gate.Close()
		var status syscall.WaitStatus
		for {
			if _, err := syscall.Wait4(command.Pid, &status, 0, nil); err != nil {
				t.Fatal(err)
			}
			if !status.Stopped() {
				break
			}
			if status.TrapCause() == unix.PTRACE_EVENT_EXEC {
				t.Error("it was still in its own exec")
			}
			_ = unix.PtraceCont(command.Pid, 0)
		}
		if status.ExitStatus() != 1 {
			t.Errorf("the command ran, or the holder died: status %#x", status)
		}
	}
}
