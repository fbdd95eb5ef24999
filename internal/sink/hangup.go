package sink

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

// AwaitHangUp returns true once the reader of a pipe has gone, so that there is no need to wait for
// the next event to find out. For other files it may never return.
func AwaitHangUp(pipe syscall.Conn) bool { return hungUp(pipe, -1) }

func hungUp(file syscall.Conn, timeoutMS int) (gone bool) {
	raw, err := file.SyscallConn()
	if err != nil {
		return false
	}
	_ = raw.Control(func(fd uintptr) {
		watched := []unix.PollFd{{Fd: int32(fd)}}
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			_, err = unix.Poll(watched, timeoutMS)
		}
		gone = watched[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
	})
	return gone
}
