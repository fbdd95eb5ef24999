package collector

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// explainPerf turns a failure to open or map a perf event into its cause and its fix.
func explainPerf(err error) error {
	var call *os.SyscallError
	switch {
	case errors.As(err, &call) && call.Syscall == "mmap" && errors.Is(err, unix.EPERM):
		return errors.New("not allowed to lock the memory of a perf ring: raise `ulimit -l` or kernel.perf_event_mlock_kb")
	case errors.Is(err, unix.EMFILE):
		return errors.New("out of file descriptors for perf events: raise `ulimit -Hn`")
	case errors.Is(err, unix.ENOSYS):
		return errors.New("perf_event_open is not available: use a kernel with CONFIG_PERF_EVENTS, and allow the call in any seccomp filter")
	case !errors.Is(err, fs.ErrPermission):
		return err
	}
	if level := readNumber("/proc/sys/kernel/perf_event_paranoid", 0); level > 2 && os.Geteuid() != 0 {
		return fmt.Errorf("kernel.perf_event_paranoid is %d, which forbids perf events: use sudo, or run `sudo sysctl kernel.perf_event_paranoid=2`", level)
	}
	return errors.New("not allowed to open perf events: use sudo or grant CAP_PERFMON, and allow perf_event_open in any seccomp filter")
}

// explainBPF does the same for a failure to load the BPF programs.
func explainBPF(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return errors.New("not allowed to load BPF programs: use sudo or grant CAP_BPF and CAP_PERFMON")
	}
	return err
}

// explainProcess does the same for a failure to read a process.
func explainProcess(pid int, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, unix.ESRCH):
		return fmt.Errorf("no process has pid %d: find the right one with `pgrep -a NAME`", pid)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("not allowed to read process %d: run as its owner, use sudo, or grant CAP_SYS_PTRACE", pid)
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
