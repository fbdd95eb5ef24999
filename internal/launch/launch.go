// Package launch starts a command that is held back until it is being sampled.
//
// Go cannot run code between fork and exec, so the child is first this same program, waiting at a
// gate. That needs no ptrace, and leaves nothing in the command's environment.
package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const gateName = "phased (waiting to exec)"

// The exit statuses that shells give for a command that cannot be run.
const (
	NotExecutable = 126
	NotFound      = 127
)

func init() {
	// An exec from another thread would change that thread's id under the sampling clock.
	if len(os.Args) > 3 && os.Args[0] == gateName {
		runtime.LockOSThread()
		os.Exit(waitAndExec(os.Args[1], os.Args[2], os.Args[3:]))
	}
}

func waitAndExec(descriptor, path string, args []string) int {
	fd, _ := strconv.Atoi(descriptor)
	gate := os.NewFile(uintptr(fd), "gate")
	_, _ = gate.Write([]byte{1}) // if phased has gone, reading fails too
	if n, _ := gate.Read(make([]byte, 1)); n == 0 || gate.Close() != nil {
		return 1 // phased gave up, and has said why
	}
	err := syscall.Exec(path, args, os.Environ())
	fmt.Fprintf(os.Stderr, "phased: cannot run %q: %v: check that it is a program, or a script with a #! line\n", path, err)
	return NotExecutable
}

// An Error is a failure to find a command.
type Error struct {
	error
	Status int
}

// Find returns the path of a command, as a shell would.
func Find(name string) (string, error) {
	path, err := exec.LookPath(name)
	switch {
	case err == nil, errors.Is(err, exec.ErrDot):
		return path, nil
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		return "", Error{fmt.Errorf("there is no command %q: check its name, or give its path", name), NotFound}
	}
	return "", Error{fmt.Errorf("cannot run %q: %w: give a file that you may execute", name, errors.Unwrap(err)), NotExecutable}
}

// A Command is a child process that shares our standard streams.
type Command struct {
	*os.Process
	gate *os.File
}

// Hold starts a process that will run the command once it is released. Its next exec is the command's.
func Hold(args []string) (*Command, error) {
	path, err := Find(args[0])
	if err != nil {
		return nil, err
	}
	// The child's end is inherited under its own number, which displaces none that we were given.
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	unix.CloseOnExec(ends[1])
	c := &Command{gate: os.NewFile(uintptr(ends[1]), "gate")}
	c.Process, err = os.StartProcess("/proc/self/exe", append([]string{gateName, strconv.Itoa(ends[0]), path}, args...),
		&os.ProcAttr{Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
	if err := errors.Join(err, unix.Close(ends[0])); err != nil {
		return nil, errors.Join(err, c.gate.Close())
	}
	// StartProcess returns before the kernel has announced the child's exec, which would pass for the
	// command's. So the child says when it is at the gate.
	if _, err := c.gate.Read(make([]byte, 1)); err != nil {
		c.Abandon()
		return nil, fmt.Errorf("the process for %q ended before it could run it: check the limits on memory and threads", args[0])
	}
	return c, nil
}

// Start lets the command run.
func (c *Command) Start() error {
	_, err := c.gate.Write([]byte{1})
	return errors.Join(err, c.gate.Close())
}

// Abandon ends a process that is still held, without running the command.
func (c *Command) Abandon() {
	_ = c.gate.Close() // the process exits when it reads the end
	_, _ = c.Wait()
}

// Status returns the exit status that a shell would report for a process that has ended.
func Status(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
