// Package exact records every branch of a command, by single-stepping it.
package exact

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"phased/internal/isa"
	"phased/internal/proc/launch"
	"phased/internal/symbols/addrspace"
	"phased/internal/symbols/object"
	"phased/word"
)

// A Listener is told of every branch that the threads of a command execute.
type Listener interface {
	// Branch reports a transfer of control that a thread has just executed.
	Branch(tid int, code *addrspace.Space, b isa.Branch)
	// Remapping warns that the code is about to change, so any addresses in it must be resolved now.
	Remapping(code *addrspace.Space)
}

type tracer struct {
	command   *launch.Command
	methods   *word.Table
	objects   *object.Cache
	listener  Listener
	threads   map[int]*thread
	programs  map[int]*program // by pid
	started   bool             // the command has been executed
	detaching bool
	detached  bool // at least one thread has been detached and runs freely
}

type thread struct {
	*program
	at        uint64
	pending   isa.Instruction // the instruction that the thread is about to execute; its length is zero if it is unknown
	signalled bool
}

// An End tells how a command and its stepping ended.
type End struct {
	Status syscall.WaitStatus
	Reason string // for the detach event
}

// Follow single-steps a command that has not yet started, with its threads and children, until it ends. It calls
// start once the command is traced. When ctx is done, it detaches and lets the threads run freely.
func Follow(ctx context.Context, command *launch.Command, start func() error, methods *word.Table, listener Listener) (End, error) {
	if runtime.GOARCH != "amd64" {
		return End{}, errors.New("single-stepping works only on x86-64: leave out --exact")
	}
	runtime.LockOSThread() // a tracee answers only to the thread that seized it
	defer runtime.UnlockOSThread()
	if err := ptrace(unix.PTRACE_SEIZE, command.Pid, unix.PTRACE_O_TRACEEXEC); err != nil {
		return End{}, fmt.Errorf("cannot trace the command: %w: use sudo, or set kernel.yama.ptrace_scope to 1", err)
	}
	if err := start(); err != nil {
		return End{}, err
	}
	t := &tracer{command: command, methods: methods, objects: object.NewCache(), listener: listener, threads: map[int]*thread{}, programs: map[int]*program{}}
	defer t.objects.Close()
	return t.run(ctx)
}

func (t *tracer) run(ctx context.Context) (End, error) {
	result := End{Reason: "exited"}
	for running := true; running || len(t.threads) > 0; {
		if t.detached && running && len(t.threads) == 0 {
			result.Status = t.command.Wait()
			break
		}
		var status syscall.WaitStatus
		tid, err := syscall.Wait4(-1, &status, unix.WALL, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case errors.Is(err, unix.ECHILD):
			return result, nil
		case err != nil:
			return End{}, err
		case status.Stopped():
			t.stopped(tid, status)
		default:
			t.removeThread(tid)
			if tid == t.command.Pid {
				result.Status, running = status, false
			}
		}
		if !t.detaching && (!running || ctx.Err() != nil) {
			t.detaching = true
			if running {
				result.Reason = "duration"
			}
			for tid := range t.threads {
				_ = ptrace(unix.PTRACE_INTERRUPT, tid, 0) // This ends any system call in which the thread waits.
			}
		}
	}
	if t.detached && result.Reason == "exited" {
		result.Reason = launch.LeftRunning
	}
	return result, nil
}

// stopped handles a thread's stop and resumes the thread. Errors are ignored, because ptrace fails only for a
// killed thread, whose exit is reported next.
func (t *tracer) stopped(tid int, status syscall.WaitStatus) {
	event, signal := int(status>>16), status.StopSignal()
	if event == unix.PTRACE_EVENT_EXEC {
		t.executed(tid)
	}
	th := t.threads[tid]
	switch {
	case event == unix.PTRACE_EVENT_STOP && signal != syscall.SIGTRAP: // stopped by job control
		if t.detaching { // Leave the thread stopped, and do not wait for it.
			t.detach(tid)
		} else {
			_ = ptrace(unix.PTRACE_LISTEN, tid, 0)
		}
		if tid == t.command.Pid {
			t.command.Stopped(signal)
		}
		return
	case !t.started:
		if event != 0 {
			signal = 0
		}
		_ = ptrace(unix.PTRACE_CONT, tid, uintptr(signal))
		return
	case th == nil:
		th = t.addThread(tid)
		t.advance(tid, th, false)
	}
	if event != 0 {
		_ = ptrace(unix.PTRACE_SINGLESTEP, tid, 0)
		return
	}
	code := int32(trapStep)
	if signal == syscall.SIGTRAP && (th.signalled || th.pending.Kind == word.Trap) {
		code = signalCode(tid)
	}
	if th.signalled = signal != syscall.SIGTRAP || code <= 0 || code == sentByKernel; th.signalled {
		_ = ptrace(unix.PTRACE_SINGLESTEP, tid, uintptr(signal))
		return
	}
	t.advance(tid, th, code != enteredHandler)
	if t.detaching { // Detaching is safe only here, where no single-step trap is pending.
		t.detach(tid)
		return
	}
	_ = ptrace(unix.PTRACE_SINGLESTEP, tid, 0)
}

func (t *tracer) detach(tid int) {
	t.removeThread(tid)
	t.detached = true
	_ = ptrace(unix.PTRACE_DETACH, tid, 0)
}

// The values of si_code for SIGTRAP.
const (
	trapStep       = 2    // TRAP_TRACE
	enteredHandler = 5    // the step went to a signal's handler, and executed nothing
	sentByKernel   = 0x80 // SI_KERNEL: the program's own breakpoint
)

// advance reports the instruction that a thread has executed, and decodes the next.
func (t *tracer) advance(tid int, th *thread, executed bool) {
	var registers unix.PtraceRegs
	if unix.PtraceGetRegs(tid, &registers) != nil {
		return
	}
	from, was, to := th.at, th.pending, registers.PC()
	if executed && was.Kind != word.Plain {
		branch := isa.Branch{From: from, To: to, Kind: was.Kind, Taken: true}
		if was.Kind == word.Conditional {
			branch.To, branch.Taken = was.Target, to != from+uint64(was.Len)
		}
		t.listener.Branch(tid, th.code, branch)
	}
	if was.Kind == word.Trap || !th.code.Mapped(to) {
		th.readMappings(tid, t.listener)
	}
	th.at, th.pending = to, th.instruction(to)
}

func (t *tracer) executed(pid int) {
	const options = unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK
	_ = ptrace(unix.PTRACE_SETOPTIONS, pid, options)
	if former, err := unix.PtraceGetEventMsg(pid); err == nil {
		t.removeThread(int(former))
	}
	t.removeThread(pid)
	t.addThread(pid)
}

func ptrace(request, tid int, data uintptr) error {
	if _, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, uintptr(request), uintptr(tid), 0, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func signalCode(tid int) int32 {
	var info unix.Siginfo
	_, _, _ = unix.RawSyscall6(unix.SYS_PTRACE, unix.PTRACE_GETSIGINFO, uintptr(tid), 0, uintptr(unsafe.Pointer(&info)), 0, 0)
	return info.Code
}
