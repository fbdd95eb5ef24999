package launch

import (
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Before any Go code runs, the runtime replaces most signal handlers, unblocks some signals and opens
// closed standard streams. So entry records their state first, and then starts the runtime. It runs only
// if the linker is given -E phased/internal/proc/launch.entry.
func entry() //nolint:unused // The kernel calls it.

// The state that entry records.
var (
	entryActions [lastSignal]sigaction
	entryMask    sigset
	entryStreams [3]int64 // negative if closed
)

// An inheritance is the state that a program gets from its parent and that the Go runtime does not pass on.
type inheritance struct {
	ignored, blocked sigset
	closed           uint8 // a bit for each standard stream
}

// inherited is the state that this process started with. Without entry, it is the part that the runtime left intact.
var inherited = func() (given inheritance) {
	var mask unix.Sigset_t
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, nil, &mask)
	given.blocked = entryMask | sigset(mask.Val[0])
	for signal := syscall.Signal(1); signal <= lastSignal; signal++ {
		if entryActions[signal-1].handler == sigIgnore || swapAction(signal, nil).handler == sigIgnore {
			given.ignored |= setOf(signal)
		}
	}
	for fd, flags := range entryStreams {
		if flags < 0 {
			given.closed |= 1 << fd
		}
	}
	return given
}()

// restore removes the runtime's handlers, and prepares the calling thread for an exec.
func (given inheritance) restore() {
	for signal := syscall.Signal(1); signal <= lastSignal; signal++ {
		var action sigaction
		if given.ignored.has(signal) {
			action.handler = sigIgnore
		}
		swapAction(signal, &action)
	}
	setMask(given.blocked)
	for fd := range entryStreams {
		if given.closed&(1<<fd) != 0 {
			unix.CloseOnExec(fd)
		}
	}
}

// environment returns the environment as it was given. Package os drops a name's second value, which
// is the one that shells use.
func environment() []string {
	text, err := os.ReadFile("/proc/self/environ")
	if err != nil || len(text) == 0 {
		return os.Environ()
	}
	return strings.Split(string(text[:len(text)-1]), "\x00")
}
