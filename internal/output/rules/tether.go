package rules

import (
	"os"

	"golang.org/x/sys/unix"
)

// A tether has the kernel kill a command's process group if its supervisor is killed, so that no part
// of a run can come after its undo. Pdeathsig alone would spare the command's children.
//
// It is a pipe that is never written to. The group inherits the reading end, which is set to signal
// its owner when the supervisor's end closes.
type tether struct{ held, own *os.File }

func newTether() (t tether, err error) {
	t.held, t.own, err = os.Pipe()
	return t, err
}

func (t tether) tie(group int) {
	t.set(unix.F_SETSIG, int(unix.SIGKILL))
	t.set(unix.F_SETOWN, -group)
	t.set(unix.F_SETFL, unix.O_ASYNC)
}

// release lets what a command has left in the background live on.
func (t tether) release() {
	t.set(unix.F_SETOWN, 0)
	_, _ = t.held.Close(), t.own.Close()
}

// set fails only for a group that has ended.
func (t tether) set(command, value int) { _, _ = unix.FcntlInt(t.held.Fd(), command, value) }
