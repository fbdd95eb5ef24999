package collector

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// A Problem is something about the machine that keeps phased from working, and that the user can mend.
type Problem struct {
	Cause, Fix string
	// Capabilities, if granted, mend it. So does Command, if there is one.
	Capabilities bool
	Command      string
}

func (p Problem) Error() string { return p.Cause + ": " + p.Fix }

// explainPerf turns a failure to open or map a perf event into its cause and its fix.
func explainPerf(err error) error {
	var call *os.SyscallError
	switch {
	case errors.As(err, &call) && call.Syscall == "mmap" && errors.Is(err, unix.EPERM):
		return Problem{
			Cause: "not allowed to lock the memory of a perf ring", Fix: "raise `ulimit -l` or kernel.perf_event_mlock_kb",
			Command: "sudo sysctl kernel.perf_event_mlock_kb=4096",
		}
	case errors.Is(err, unix.EMFILE):
		return Problem{Cause: "out of file descriptors for perf events", Fix: "raise `ulimit -Hn`", Command: "sudo prlimit --pid $$ --nofile=65536"}
	case errors.Is(err, unix.ENOSYS):
		return Problem{Cause: "perf_event_open is not available", Fix: "use a kernel with CONFIG_PERF_EVENTS, and allow the call in any seccomp filter"}
	case !errors.Is(err, fs.ErrPermission):
		return err
	}
	if level := Paranoia(); level > 2 && os.Geteuid() != 0 {
		const command = "sudo sysctl kernel.perf_event_paranoid=2"
		return Problem{Cause: fmt.Sprintf("kernel.perf_event_paranoid is %d, which forbids perf events", level), Fix: "use sudo, or run `" + command + "`", Command: command}
	}
	return Problem{Cause: "not allowed to open perf events", Fix: "use sudo or grant CAP_PERFMON, and allow perf_event_open in any seccomp filter", Capabilities: true}
}

// Paranoia returns kernel.perf_event_paranoid.
func Paranoia() int { return readNumber("/proc/sys/kernel/perf_event_paranoid", 0) }

// explainBPF does the same for a failure to load the BPF programs.
func explainBPF(err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission):
		return Problem{Cause: "not allowed to load BPF programs", Fix: "use sudo or grant CAP_BPF and CAP_PERFMON, and allow bpf in any seccomp filter", Capabilities: true}
	case errors.Is(err, ebpf.ErrNotSupported), errors.Is(err, unix.ENOSYS):
		return Problem{Cause: fmt.Sprintf("this kernel cannot run the BPF programs (%v)", err), Fix: "use Linux 5.10 or later, with CONFIG_BPF_EVENTS and CONFIG_DEBUG_INFO_BTF"}
	}
	return err
}

// explainProcess does the same for a failure to read a process.
func explainProcess(pid int, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, unix.ESRCH):
		return fmt.Errorf("no process has pid %d: find the right one with `pgrep -a NAME`", pid)
	case errors.Is(err, fs.ErrPermission):
		return Problem{Cause: fmt.Sprintf("not allowed to read process %d", pid), Fix: "run as its owner, use sudo, or grant CAP_SYS_PTRACE", Capabilities: true}
	}
	return fmt.Errorf("process %d: %w", pid, err)
}

// readNumber returns the number in one of the kernel's files, or otherwise if it cannot be read.
func readNumber(path string, otherwise int) int {
	text, _ := os.ReadFile(path)
	value, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return otherwise
	}
	return value
}
