package launch

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// gatherTime is how long signals are gathered before they are passed on. Programs such as timeout signal
// their child and then its group, so quickly that the child would get the two as one.
const gatherTime = 20 * time.Millisecond

var terminalStops = setOf(unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU)

func (c *Command) startRelay() error {
	// The pipe is non-blocking and is never closed, since the handler must not wait and may run at any time.
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return err
	}
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE) // or the runtime exits when our own reader leaves
	catch(pipe[1])
	if terminal, err := unix.IoctlGetTermios(unix.Stderr, unix.TCGETS); err == nil && terminal.Lflag&unix.TOSTOP != 0 {
		swapAction(unix.SIGTTOU, &sigaction{handler: sigIgnore}) // or our events would stop a job in the background
	}
	var err error
	if c.watcher, err = startWatcher(c.Pid); err != nil {
		return fmt.Errorf("cannot start the process that watches for signals: %w: check the limit on processes", err)
	}
	go c.relay(readSignals(os.NewFile(uintptr(pipe[0]), "signals")))
	go func() {
		// A signal that kills the held process must end us too, whatever we are waiting for.
		if errors.Is(c.leftGate(), io.EOF) && !c.started.Load() {
			status := c.Wait()
			c.Close()
			Exit(status)
		}
	}()
	return nil
}

// relay passes on the signals that have not reached the command by themselves.
func (c *Command) relay(caught <-chan siginfo) {
	// A signal to the group reaches the watcher first, so our own copy may come a round later.
	var early []siginfo
	for reported := c.watcher.signals; ; {
		var ours, theirs []siginfo
		if len(early) == 0 {
			select {
			case info := <-caught:
				ours = append(ours, info)
			case info, alive := <-reported:
				if !alive {
					reported = nil
				}
				if !alive || info.pid == ownPID {
					continue
				}
				theirs = append(theirs, info)
			}
		}
		time.Sleep(gatherTime)
		for len(caught) > 0 {
			ours = append(ours, <-caught)
		}
		theirs = append(theirs, c.watcher.report()...)
		direct, unmatched := subtract(ours, append(early, theirs...))
		early = unmatched[max(0, len(unmatched)-len(theirs)):]
		if group, _ := unix.Getpgid(c.Pid); group != unix.Getpgrp() {
			direct = ours
		}
		for _, info := range direct {
			c.pass(info)
		}
		c.noteJobControl(ours)
	}
}

// subtract returns the signals that only we received, and those that only the watcher received. Real-time
// signals queue and job control signals undo each other, so each of those counts. Repeats of any other
// signal count as one.
func subtract(ours, theirs []siginfo) (onlyOurs, onlyTheirs []siginfo) {
	onlyTheirs = slices.Clone(theirs)
	for n, info := range ours {
		counted := isStop(info) || isContinue(info) && slices.ContainsFunc(ours, isStop) || info.signal() >= firstRealTime
		cancelled := isStop(info) && slices.ContainsFunc(ours[n:], isContinue)
		if i := slices.Index(onlyTheirs, info); i >= 0 {
			onlyTheirs = slices.Delete(onlyTheirs, i, i+1)
		} else if !cancelled && (counted || !slices.Contains(theirs, info)) {
			onlyOurs = append(onlyOurs, info)
		}
	}
	return onlyOurs, onlyTheirs
}

func isStop(info siginfo) bool { return terminalStops.has(info.signal()) }

func isContinue(info siginfo) bool { return info.signal() == unix.SIGCONT }

// pass forwards a signal to the command, unless the watcher sent it. A signal from sigqueue keeps its value.
// Errors are ignored, since the command may have ended.
func (c *Command) pass(info siginfo) {
	const queued = -1 // SI_QUEUE
	switch {
	case int(info.pid) == c.watcher.Pid:
	case info.code == queued && c.WithHandle(func(pidfd uintptr) {
		_ = unix.PidfdSendSignal(int(pidfd), info.signal(), (*unix.Siginfo)(unsafe.Pointer(&info)), 0)
	}) == nil:
	default:
		_ = c.Signal(info.signal())
	}
}

// noteJobControl keeps track of whether the job has been asked to stop.
func (c *Command) noteJobControl(signals []siginfo) {
	asked := false
	for _, info := range signals {
		if isContinue(info) || isStop(info) {
			asked = isStop(info)
			c.askedToStop.Store(asked)
		}
	}
	if asked && c.paused.Load() {
		c.Stopped(unix.SIGSTOP)
	}
}

// Stopped is called when a signal has stopped the command. If that is job control, this process stops
// too, so that the shell sees it, and Stopped returns when it is continued. A SIGSTOP from elsewhere
// stops only the command, as it does under time(1).
func (c *Command) Stopped(by syscall.Signal) {
	if c.watcher == nil {
		return
	}
	c.stopping.Lock()
	defer c.stopping.Unlock()
	c.paused.Store(true)
	if by == unix.SIGSTOP {
		if !c.askedToStop.Load() { // otherwise the command has handled Ctrl-Z and stopped itself
			return
		}
		by = unix.SIGTSTP
	}
	c.paused.Store(false)
	if isStopped(c.Pid) {
		c.watcher.tell(startPolling)
		raise(by)
		c.watcher.tell(stopPolling)
		c.askedToStop.Store(false)
	}
}
