package launch

import (
	"io"
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Package os/signal is not enough to relay signals: it does not tell who sent one, merges real-time
// signals, and never delivers SIGPROF or SIGRTMIN. So a handler in assembly replaces the runtime's. It
// hands this process's own signals to the runtime, and writes the others to a pipe.

func handler() //nolint:unused // The kernel calls it.
func handlerAddress() uintptr

// The handler reads these.
//
//nolint:unused // It is in assembly.
var (
	ownPID          int32
	caughtPipe      int32
	runtimeHandlers [lastSignal + 1]uintptr
	// ownIfFromKernel holds the signals that concern only this process when the kernel sends them.
	ownIfFromKernel = setOf(unix.SIGILL, unix.SIGTRAP, unix.SIGBUS, unix.SIGFPE, unix.SIGSEGV, unix.SIGSYS, unix.SIGCHLD, unix.SIGXCPU)
)

// catch makes each signal from outside write its siginfo to a pipe, and do nothing else. It lasts as
// long as the process, and may be called once.
func catch(pipe int) {
	ownPID, caughtPipe = int32(os.Getpid()), int32(pipe)
	action := swapAction(unix.SIGSEGV, nil) // copies the runtime's flags and restorer
	action.handler = handlerAddress()
	for signal := syscall.Signal(1); signal <= lastSignal; signal++ {
		runtimeHandlers[signal] = swapAction(signal, nil).handler
		swapAction(signal, &action)
	}
	// The runtime's threads keep blocking most signals that our parent blocked, but the command may unblock
	// them. One thread with an empty mask receives those.
	go func() {
		runtime.LockOSThread()
		setMask(0)
		select {}
	}()
}

// readSignals returns the signals that a handler writes to a pipe.
func readSignals(pipe io.Reader) <-chan siginfo {
	signals := make(chan siginfo, 1024) // more wait in the pipe
	go func() {
		defer close(signals)
		var info siginfo
		for {
			if _, err := io.ReadFull(pipe, unsafe.Slice((*byte)(unsafe.Pointer(&info)), unsafe.Sizeof(info))); err != nil {
				return
			}
			signals <- info
		}
	}()
	return signals
}

// raise makes a signal take its default action on this process. It returns if the process survives.
func raise(signal syscall.Signal) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // the thread ends with the goroutine, and its mask with it
		previous := swapAction(signal, new(sigaction))
		setMask(0)
		_ = unix.Tgkill(os.Getpid(), unix.Gettid(), signal)
		swapAction(signal, &previous)
	}()
	<-done
}
