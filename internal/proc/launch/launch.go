// Package launch starts a command that is held back until it is being sampled. It relays signals and the
// exit status, so that phased's parent sees the command's behaviour.
//
// Go cannot run code between fork and exec, so the child is first this same program, waiting at a
// gate, which is a socket. That needs no ptrace, and leaves nothing in the command's environment.
package launch

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	self     = "/proc/self/exe"
	gateName = "phased (waiting to exec)"
	// gateSettings carries the gate's descriptor, and an inheritance.
	gateSettings = "%d %x %x %x"
)

// LeftRunning is the reason for a detach when a command has exited and some of its descendants run on.
const LeftRunning = "left_running"

// Failed is the wait status of a process that exited with 1.
const Failed syscall.WaitStatus = 1 << 8

// The runtime runs init on the first thread. An exec from another thread would change that thread's id,
// to which the sampling clock is attached.
func init() {
	switch {
	case len(os.Args) > 3 && os.Args[0] == gateName:
		runtime.LockOSThread()
		os.Exit(waitAndExec(os.Args[1], os.Args[2], os.Args[3:]))
	case len(os.Args) == 2 && os.Args[0] == watcherName:
		runWatcher(os.Args[1])
	}
}

func waitAndExec(settings, path string, args []string) int {
	var fd uintptr
	var given inheritance
	_, _ = fmt.Sscanf(settings, gateSettings, &fd, &given.ignored, &given.blocked, &given.closed)
	env := environment()
	given.restore()
	gate := os.NewFile(fd, "gate")
	_, _ = gate.Write([]byte{1}) // if phased has gone, reading fails too
	if n, _ := gate.Read(make([]byte, 1)); n == 0 {
		return 1 // phased gave up, and has said why
	}
	unix.CloseOnExec(int(fd))
	defer gate.Write([]byte{1}) //nolint:errcheck // it tells phased that the exec failed, if phased is still there
	err := syscall.Exec(path, args, env)
	if errors.Is(err, unix.ENOEXEC) { // a script with no #! line
		err = syscall.Exec("/bin/sh", append([]string{"/bin/sh", path}, args[1:]...), env)
	}
	if errors.Is(err, unix.ENOENT) {
		fmt.Fprintf(os.Stderr, "phased: cannot run %q: its interpreter is missing: check its #! line, and that its lines do not end in CRLF\n", path)
		return notFound
	}
	fmt.Fprintf(os.Stderr, "phased: cannot run %q: %v: check that it is a program or a script\n", path, err)
	return notExecutable
}

// A Command is a child process that inherits the environment, descriptors and signal state that phased did.
type Command struct {
	*os.Process
	gate     *os.File
	leftGate func() error // waits until the process ends or executes; returns nil only if its exec failed
	started  atomic.Bool
	watcher  *signalWatcher
	wait     sync.Once
	status   syscall.WaitStatus

	stopping    sync.Mutex
	askedToStop atomic.Bool // job control has signalled us
	paused      atomic.Bool // the command has stopped without us
}

// Hold starts a process that will run the command once Start is called. Its next exec is the command's.
func Hold(args []string) (*Command, error) {
	path, err := Find(args[0])
	if err != nil {
		return nil, err
	}
	// The child inherits its end under the same number, so that it replaces no descriptor that we inherited.
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	unix.CloseOnExec(ends[1])
	_ = unix.SetNonblock(ends[1], true) // so that closing it ends a read
	c := &Command{gate: os.NewFile(uintptr(ends[1]), "gate")}
	c.leftGate = sync.OnceValue(func() error {
		_, err := c.gate.Read(make([]byte, 1))
		return err
	})
	settings := fmt.Sprintf(gateSettings, ends[0], inherited.ignored, inherited.blocked, inherited.closed)
	c.Process, err = os.StartProcess(self, append([]string{gateName, settings, path}, args...),
		&os.ProcAttr{Env: environment(), Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
	if err := errors.Join(err, unix.Close(ends[0])); err != nil {
		return nil, errors.Join(err, c.gate.Close())
	}
	// StartProcess returns before the kernel has announced the child's exec, which would be mistaken for
	// the command's. So wait until the child reports that it is at the gate.
	if _, err := c.gate.Read(make([]byte, 1)); err != nil {
		c.Close()
		return nil, fmt.Errorf("the process for %q ended before it could run it: check the limits on memory and threads", args[0])
	}
	return c, nil
}

// StandIn is like [Hold], and from then on relays this process's signals to the command. Call it only once.
func StandIn(args []string) (*Command, error) {
	command, err := Hold(args)
	if err != nil {
		return nil, err
	}
	if err := command.startRelay(); err != nil {
		command.Close()
		return nil, err
	}
	return command, nil
}

// Start lets the command run.
func (c *Command) Start() error {
	c.started.Store(true)
	_, err := c.gate.Write([]byte{1})
	return err
}

// Ran reports whether the command was executed. Call it after Start.
func (c *Command) Ran() bool { return c.leftGate() != nil }

// Wait returns how the command ended. Until then, this process stops and continues with it.
func (c *Command) Wait() syscall.WaitStatus {
	c.wait.Do(func() {
		for {
			_, err := syscall.Wait4(c.Pid, &c.status, unix.WUNTRACED, nil)
			switch {
			case errors.Is(err, unix.EINTR):
			case err != nil:
				c.status = Failed
				return
			case c.status.Stopped():
				c.Stopped(c.status.StopSignal())
			default:
				return
			}
		}
	})
	return c.status
}

// Close ends the signal watcher. If the command is still held, it is killed without having run.
func (c *Command) Close() {
	_ = c.gate.Close()
	if !c.started.Load() {
		_ = c.Kill()
		c.Wait()
	}
	if c.watcher != nil {
		_ = c.watcher.Kill()
		_, _ = c.watcher.Wait()
	}
}

// Exit ends this process as a command ended: with its exit status, or by its signal.
func Exit(status syscall.WaitStatus) {
	if status.Signaled() {
		_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // our core would replace the command's
		raise(status.Signal())
	}
	os.Exit(Status(status)) // the first process of a PID namespace cannot signal itself
}

// Status returns the exit status that a shell would report for a process that has ended.
func Status(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
