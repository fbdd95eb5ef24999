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

// Each command runs under a supervisor, which is this program started under another name. A supervisor
// does what must continue if the daemon dies: it enforces the timeout, reads the command's output, holds
// the undo log's lock, and marks an undo as done.
const supervisorName = "phased (supervising a command)"

// The descriptors of the undo log that a supervisor inherits.
const (
	lockFD = 3 + iota
	undosFD
)

// A request is what a supervisor reads from its standard input.
type request struct {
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
	// Catch the signals rather than ignore them, because the command would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1), append(stopSignals, unix.SIGPIPE)...)
	var r request
	if json.NewDecoder(os.Stdin).Decode(&r) != nil {
		os.Exit(1) // the daemon died before it sent the request
	}
	r.supervise()
	os.Exit(0)
}

func (r *request) supervise() {
	unix.CloseOnExec(lockFD)
	unix.CloseOnExec(undosFD)
	drained := make(chan struct{})
	result := r.run(drained)
	if r.SettleAt != 0 {
		if !result.Unfinished { // should this fail, the daemon's next save settles the undo
			_, _ = unix.Pwrite(undosFD, []byte(settledKey), r.SettleAt)
			_ = unix.Fdatasync(undosFD)
		}
		_ = unix.Close(undosFD)
	}
	if r.HasLock {
		_ = unix.Close(lockFD)
	}

	// Wait for the command's output so that it precedes what follows, but only briefly, since a background
	// process may keep the pipe open.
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
func (r *request) run(drained chan<- struct{}) outcome {
	input, inputErr := json.Marshal(r.Event)
	printed, commandsEnd, pipeErr := os.Pipe()
	killer, killerErr := newKillPipe()
	if err := errors.Join(inputErr, pipeErr, killerErr, dropPrivilege()); err != nil {
		close(drained)
		return outcome{Failure: err.Error(), Unfinished: true}
	}
	defer killer.disarm()

	ctx, cancel := context.WithTimeout(context.Background(), r.Timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, r.Command[0], r.Command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(append(input, '\n')), commandsEnd, commandsEnd
	cmd.Env, cmd.WaitDelay = environment(&r.Event, r.IsUndo), time.Second
	cmd.ExtraFiles = []*os.File{killer.reader}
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
	killer.arm(cmd.Process.Pid)

	switch err := cmd.Wait(); {
	case cmd.ProcessState != nil && cmd.ProcessState.Success():
		return outcome{}
	case ctx.Err() != nil:
		return outcome{Failure: fmt.Sprintf("killed after %v: make it quicker, or raise the rule's timeout", r.Timeout)}
	default:
		return outcome{Failure: err.Error(), Unfinished: wasStopped(err)}
	}
}

func wasStopped(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && slices.Contains(stopSignals, os.Signal(exit.Sys().(syscall.WaitStatus).Signal()))
}

// dropPrivilege makes sure that commands started by this goroutine have no capabilities. Capabilities
// belong to a thread, so the goroutine is locked to its thread.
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

// A killPipe makes the kernel kill a command's process group if its supervisor is killed, so that no part
// of a run can come after its undo. Pdeathsig alone would spare the command's children.
//
// Nothing is written to the pipe. The group inherits the reading end, which sends the group SIGKILL
// when the supervisor's end closes.
type killPipe struct{ reader, writer *os.File }

func newKillPipe() (k killPipe, err error) {
	k.reader, k.writer, err = os.Pipe()
	return k, err
}

func (k killPipe) arm(group int) {
	k.set(unix.F_SETSIG, int(unix.SIGKILL))
	k.set(unix.F_SETOWN, -group)
	k.set(unix.F_SETFL, unix.O_ASYNC)
}

// disarm closes the pipe without killing what the command has left in the background.
func (k killPipe) disarm() {
	k.set(unix.F_SETOWN, 0)
	_, _ = k.reader.Close(), k.writer.Close()
}

// set ignores errors, which occur only if the group has ended.
func (k killPipe) set(command, value int) { _, _ = unix.FcntlInt(k.reader.Fd(), command, value) }
