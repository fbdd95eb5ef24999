package collector

import "golang.org/x/sys/unix"

// modernSyscall returns the call that later architectures have in place of an old one.
func modernSyscall(number int) int {
	switch number {
	case unix.SYS_POLL:
		return unix.SYS_PPOLL
	case unix.SYS_SELECT:
		return unix.SYS_PSELECT6
	case unix.SYS_EPOLL_WAIT:
		return unix.SYS_EPOLL_PWAIT
	case unix.SYS_VFORK:
		return unix.SYS_CLONE
	}
	return number
}
