package collector

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"phased/internal/proc"
)

// A Problem is something about the machine that keeps phased from working, and that the user can fix.
type Problem struct {
	Cause, Fix string
	// Capabilities is set if granting capabilities fixes the problem. Command, if not empty, also fixes it.
	Capabilities bool
	Command      string
}

func (p Problem) Error() string { return p.Cause + ": " + p.Fix }

// needsCapabilities returns a problem that capabilities fix, unless a rule started phased and so it can have none.
func needsCapabilities(cause, fix string) Problem {
	if os.Getenv("PHASE_ACTION") != "" {
		return Problem{
			Cause: cause + ", since the commands of rules and of --exec run with no capabilities",
			Fix:   "have the command start a service that does this, as with `systemctl start`",
		}
	}
	return Problem{Cause: cause, Fix: fix, Capabilities: true}
}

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
	if level := Paranoia(); level > 2 && os.Geteuid() != 0 && os.Getenv("PHASE_ACTION") == "" {
		const command = "sudo sysctl kernel.perf_event_paranoid=2"
		return Problem{Cause: fmt.Sprintf("kernel.perf_event_paranoid is %d, which forbids perf events", level), Fix: "use sudo, or run `" + command + "`", Command: command}
	}
	return needsCapabilities("not allowed to open perf events", "use sudo or grant CAP_PERFMON, and allow perf_event_open in any seccomp filter")
}

// Paranoia returns kernel.perf_event_paranoid.
func Paranoia() int { return readNumber("/proc/sys/kernel/perf_event_paranoid", 0) }

// noKernelReads is how the verifier, old or new, refuses the helpers that lockdown takes away.
var noKernelReads = regexp.MustCompile(`(unknown func|cannot use helper) bpf_probe_read`)

// explainBPF turns a failure to load the BPF programs into its cause and its fix.
func explainBPF(err error) error {
	var rejected *ebpf.VerifierError
	switch {
	case err != nil && noKernelReads.MatchString(err.Error()):
		return Problem{Cause: "the kernel's lockdown keeps BPF programs from reading its memory", Fix: "boot with lockdown=integrity in place of confidentiality"}
	case errors.As(err, &rejected) && len(rejected.Log) > 0:
		return Problem{Cause: fmt.Sprintf("this kernel rejects the BPF programs (%v)", err), Fix: "report that as a bug, with the kernel's version"}
	case errors.Is(err, fs.ErrPermission):
		return needsCapabilities("not allowed to load BPF programs", "use sudo or grant CAP_BPF and CAP_PERFMON, and allow bpf in any seccomp filter")
	case errors.Is(err, ebpf.ErrNotSupported), errors.Is(err, unix.ENOSYS):
		return Problem{Cause: fmt.Sprintf("this kernel cannot run the BPF programs (%v)", err), Fix: "use Linux 5.10 or later, with CONFIG_BPF_EVENTS and CONFIG_DEBUG_INFO_BTF"}
	}
	return err
}

// explainProcess turns a failure to read a process into its cause and its fix.
func explainProcess(pid int, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, unix.ESRCH):
		return fmt.Errorf("no process has pid %d: find the right one with `pgrep -a NAME`", pid)
	case errors.Is(err, fs.ErrPermission):
		cause := fmt.Sprintf("not allowed to read process %d", pid)
		if why := hiddenFromOwner(pid); why != "" {
			return needsCapabilities(cause+", which "+why, "use sudo, or grant CAP_SYS_PTRACE")
		}
		return needsCapabilities(cause, "run as its owner, use sudo, or grant CAP_SYS_PTRACE")
	}
	return fmt.Errorf("process %d: %w", pid, err)
}

// hiddenFromOwner says why this user may not read their own process. It returns "" for another user's process.
func hiddenFromOwner(pid int) string {
	status, err := proc.Status(pid)
	if err != nil || status.UIDs[0] != uint64(os.Getuid()) {
		return ""
	}
	var maps unix.Stat_t // the kernel gives this file to root while the process is not dumpable
	if unix.Stat(fmt.Sprintf("/proc/%d/maps", pid), &maps) == nil && maps.Uid != uint32(os.Getuid()) {
		return "is not dumpable (it changed its user, ran a privileged program or called prctl)"
	}
	return "has a group, capabilities or a security label that phased lacks, or is not dumpable"
}
