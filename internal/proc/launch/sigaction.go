package launch

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	firstRealTime = syscall.Signal(32)
	lastSignal    = syscall.Signal(64)
)

// A sigset is the kernel's sigset_t.
type sigset uint64

func setOf(signals ...syscall.Signal) (set sigset) {
	for _, signal := range signals {
		set |= 1 << (signal - 1)
	}
	return set
}

func (s sigset) has(signal syscall.Signal) bool { return s&setOf(signal) != 0 }

// setMask sets the signal mask of the calling thread.
func setMask(blocked sigset) {
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{Val: [16]uint64{uint64(blocked)}}, nil)
}

// A sigaction is the kernel's struct sigaction. The zero value is the default action.
type sigaction struct {
	handler  uintptr
	flags    uint64
	restorer uintptr
	mask     sigset
}

const sigIgnore = 1 // SIG_IGN

// swapAction returns a signal's action, and replaces it unless next is nil. SIGKILL and SIGSTOP keep theirs.
func swapAction(signal syscall.Signal, next *sigaction) (previous sigaction) {
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(&previous)), unsafe.Sizeof(previous.mask), 0, 0)
	return previous
}

// A siginfo is the kernel's siginfo_t, for a signal that was sent.
type siginfo struct {
	signo, _, code, _ int32
	pid, uid          int32
	value             uint64
	_                 [96]byte
}

func (i *siginfo) signal() syscall.Signal { return syscall.Signal(i.signo) }
