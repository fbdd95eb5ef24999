package collector

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An alarm sleeps until a deadline passes, a ring fills or another goroutine queues a call.
//
// A Go timer or an ordinary system call also wakes the runtime's sysmon thread, which triples the cost of each wake.
// So the alarm is a timerfd behind the network poller, and its frequent system calls are raw.
type alarm struct {
	epoll          *os.File
	poller         syscall.RawConn
	timer, eventfd int

	mu     sync.Mutex
	calls  []func()
	closed bool
}

func newAlarm(wakers []int) (_ *alarm, err error) {
	a := &alarm{timer: -1, eventfd: -1}
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("set up a timer: %w", err), a.close())
		}
	}()
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, err
	}
	err = unix.SetNonblock(epoll, true)
	a.epoll = os.NewFile(uintptr(epoll), "epoll")
	if err != nil {
		return nil, err
	}
	if a.timer, err = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC); err != nil {
		return nil, err
	}
	if a.eventfd, err = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK); err != nil {
		return nil, err
	}
	if a.poller, err = a.epoll.SyscallConn(); err != nil {
		return nil, err
	}
	return a, a.watch(append(wakers, a.timer, a.eventfd))
}

// watch makes each descriptor end a wait when it becomes readable. Closing a descriptor undoes this.
func (a *alarm) watch(fds []int) (err error) {
	closed := a.poller.Control(func(epoll uintptr) {
		for _, fd := range fds {
			err = errors.Join(err, unix.EpollCtl(int(epoll), unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET}))
		}
	})
	return errors.Join(closed, err)
}

// wait returns at the given monotonic time, or sooner.
func (a *alarm) wait(until time.Duration) error {
	// A time of zero would disarm the timer.
	setting := unix.ItimerSpec{Value: unix.NsecToTimespec(max(1, int64(until)))}
	_, _, errno := unix.RawSyscall6(unix.SYS_TIMERFD_SETTIME, uintptr(a.timer), unix.TFD_TIMER_ABSTIME,
		uintptr(unsafe.Pointer(&setting)), 0, 0, 0)
	if errno != 0 {
		return os.NewSyscallError("timerfd_settime", errno)
	}
	return a.poller.Read(anyReady)
}

func anyReady(epoll uintptr) bool {
	var events [64]unix.EpollEvent
	ready, _, _ := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, epoll, uintptr(unsafe.Pointer(&events)), uintptr(len(events)), 0, 0, 0)
	return ready != 0
}

// call queues f for runCalls, and ends the current or the next wait.
func (a *alarm) call(f func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.closed {
		a.calls = append(a.calls, f)
		_, _ = unix.Write(a.eventfd, []byte{1, 7: 0}) // fails only after 2^64 calls
	}
}

func (a *alarm) runCalls() {
	a.mu.Lock()
	calls := a.calls
	a.calls = nil
	a.mu.Unlock()
	for _, f := range calls {
		f()
	}
}

func (a *alarm) close() error {
	if a == nil {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closed = true
	return errors.Join(a.epoll.Close(), unix.Close(a.timer), unix.Close(a.eventfd))
}
