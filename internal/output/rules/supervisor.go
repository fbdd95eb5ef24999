package rules

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"phased/event"
	"phased/internal/output"
)

// Each command runs under a supervisor, which is this same program started under another name. It does
// what must go on if the daemon dies: it enforces the timeout, reads the command's output, holds the
// ledger's lock, and strikes out an undo that has run.
const supervisorName = "phased (supervising a command)"

// The descriptors that a supervisor inherits from a ledger.
const (
	lockFD = 3 + iota
	undosFD
)

// An order is what a supervisor reads from its standard input.
type order struct {
	Command  []string
	Timeout  time.Duration
	Event    event.Event
	IsUndo   bool
	HasLock  bool
	SettleAt int64 // the offset of the undo's key in undosFD, or 0
}

// An outcome is what a supervisor writes to its standard output once the command has ended.
type outcome struct {
	Failure    string
	Unfinished bool // the command could not be started, or was killed from outside
}

// stopSignals are those with which a user or the system ends a process.
var stopSignals = []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGKILL}

func init() {
	if len(os.Args) != 1 || os.Args[0] != supervisorName {
		return
	}
	// The signals are caught, since the command would inherit their being ignored.
	signal.Notify(make(chan os.Signal, 1), append(stopSignals, unix.SIGPIPE)...)
	var o order
	if json.NewDecoder(os.Stdin).Decode(&o) != nil {
		os.Exit(1) // the daemon died before it had given the order
	}
	o.supervise()
	os.Exit(0)
}

func (o *order) supervise() {
	unix.CloseOnExec(lockFD)
	unix.CloseOnExec(undosFD)
	drained := make(chan struct{})
	result := o.run(drained)
	if o.SettleAt != 0 {
		if !result.Unfinished { // should this fail, the daemon's next save settles the undo
			_, _ = unix.Pwrite(undosFD, []byte(settledKey), o.SettleAt)
			_ = unix.Fdatasync(undosFD)
		}
		_ = unix.Close(undosFD)
	}
	if o.HasLock {
		_ = unix.Close(lockFD)
	}

	// The output should come before whatever follows the command, but a background process may hold it.
	const lastOutput = 50 * time.Millisecond
	select {
	case <-drained:
	case <-time.After(lastOutput):
	}
	output.Stderr().Pause()
	_ = json.NewEncoder(os.Stdout).Encode(result) // the daemon may have died
	<-drained
	output.Stderr().Flush()
}

// run runs the command to its end. Drained is closed once no process holds its output.
func (o *order) run(drained chan<- struct{}) outcome {
	input, inputErr := json.Marshal(o.Event)
	printed, commandsEnd, pipeErr := os.Pipe()
	tether, tetherErr := newTether()
	if err := errors.Join(inputErr, pipeErr, tetherErr, dropPrivilege()); err != nil {
		close(drained)
		return outcome{Failure: err.Error(), Unfinished: true}
	}
	defer tether.release()

	ctx, cancel := context.WithTimeout(context.Background(), o.Timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, o.Command[0], o.Command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(append(input, '\n')), commandsEnd, commandsEnd
	cmd.Env, cmd.WaitDelay = environment(&o.Event, o.IsUndo), time.Second
	cmd.ExtraFiles = []*os.File{tether.held}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: unix.SIGKILL}
	cmd.Cancel = func() error { return unix.Kill(-cmd.Process.Pid, unix.SIGKILL) }
	err := cmd.Start()
	_ = commandsEnd.Close()
	signal.Ignore(unix.SIGTTOU) // or a terminal could stop us for writing from the background
	go func() {
		defer close(drained)
		_, _ = io.Copy(output.Stderr(), printed) // standard output may be the stream of events
	}()
	if err != nil {
		return outcome{Failure: err.Error(), Unfinished: true}
	}
	tether.tie(cmd.Process.Pid)

	switch err := cmd.Wait(); {
	case cmd.ProcessState != nil && cmd.ProcessState.Success():
		return outcome{}
	case ctx.Err() != nil:
		return outcome{Failure: fmt.Sprintf("killed after %v: make it quicker, or raise the rule's timeout", o.Timeout)}
	default:
		return outcome{Failure: err.Error(), Unfinished: wasStopped(err)}
	}
}

func wasStopped(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && slices.Contains(stopSignals, os.Signal(exit.Sys().(syscall.WaitStatus).Signal()))
}

// dropPrivilege makes sure that the commands which this goroutine starts have no capabilities. They
// belong to a thread, so the goroutine keeps its thread.
func dropPrivilege() error {
	runtime.LockOSThread()
	var none [2]unix.CapUserData
	err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
	if err == nil && os.Geteuid() == 0 { // or exec would give root all of them again
		err = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	}
	if err != nil {
		return fmt.Errorf("not run, since capabilities cannot be dropped: %w", err)
	}
	return nil
}
