package proc

import (
	"bytes"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// A Thread is one thread of a process.
type Thread struct{ PID, TID int }

// Path returns the path of an entry in the thread's folder.
func (t Thread) Path(entry string) string {
	return "/proc/" + strconv.Itoa(t.PID) + "/task/" + strconv.Itoa(t.TID) + "/" + entry
}

// OpenSchedule returns a descriptor for [ReadSchedule], which [Close] closes.
func (t Thread) OpenSchedule() (int, error) { return rawOpen(t.Path("schedstat")) }

// Read reads one of the thread's files into buf. It can block for as long as the process is in an exec.
func (t Thread) Read(name string, buf []byte) ([]byte, error) {
	fd, err := unix.Open(t.Path(name), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	n, err := unix.Read(fd, buf)
	return buf[:max(0, n)], err
}

// A Schedule is what the scheduler has counted of a thread. It changes only if the thread runs.
type Schedule struct {
	Ran, Queued time.Duration
	Turns       uint64 // how often it was put on a CPU
}

// Schedule reads the thread's schedstat file.
func (t Thread) Schedule() (Schedule, bool) {
	fd, err := t.OpenSchedule()
	if err != nil {
		return Schedule{}, false
	}
	defer Close(fd)
	return ReadSchedule(fd)
}

// ReadSchedule reads an open schedstat file.
func ReadSchedule(fd int) (Schedule, bool) {
	var buf [64]byte
	var values [3]uint64
	if text, _ := rawRead(unix.SYS_PREAD64, fd, buf[:]); parseNumbers(text, values[:]) != len(values) {
		return Schedule{}, false
	}
	return Schedule{time.Duration(values[0]), time.Duration(values[1]), values[2]}, true
}

// A Syscall is where a thread is blocked.
type Syscall struct {
	Running bool // it is not blocked, and nothing else is known
	Number  int  // NoSyscall for a thread that is stopped, or in a page fault
	Args    [6]uint64
	SP, PC  uint64
}

// NoSyscall is the number of no system call.
const NoSyscall = -1

// Syscall needs the right to attach to the thread with ptrace, but does not stop it.
func (t Thread) Syscall() (Syscall, error) {
	var buf [256]byte
	text, err := t.Read("syscall", buf[:])
	if err != nil {
		return Syscall{}, err
	}
	return parseSyscall(text)
}

func parseSyscall(text []byte) (Syscall, error) {
	var values [9]uint64
	switch {
	case bytes.HasPrefix(text, []byte("running")):
		return Syscall{Running: true}, nil
	case bytes.HasPrefix(text, []byte("-")) && parseNumbers(text, values[:]) == 3:
		return Syscall{Number: NoSyscall, SP: values[1], PC: values[2]}, nil
	case parseNumbers(text, values[:]) == len(values):
		return Syscall{Number: int(values[0]), Args: [6]uint64(values[1:7]), SP: values[7], PC: values[8]}, nil
	}
	return Syscall{}, fmt.Errorf("cannot parse the system call %q", string(text))
}
