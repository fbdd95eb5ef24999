// Package proc reads what /proc and the kernel's clocks say about a process.
package proc

import (
	"slices"
	"time"
	"unsafe"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// All returns the pids of all processes.
func All() []int {
	all, _ := procfs.AllProcs()
	pids := make([]int, len(all))
	for i, p := range all {
		pids[i] = p.PID
	}
	return pids
}

// Status reads /proc/PID/status.
func Status(pid int) (procfs.ProcStatus, error) {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return procfs.ProcStatus{}, err
	}
	return p.NewStatus()
}

// LiveThread returns a thread through which a process's memory can be seen, or 0 if there is none.
// That is its first thread, unless the first has exited before the others.
func LiveThread(stat Info) int {
	if stat.VSize > 0 {
		return stat.PID
	}
	for _, thread := range slices.Backward(Threads(stat.PID)) {
		if stat, err := thread.Stat(); err == nil && stat.VSize > 0 {
			return thread.TID
		}
	}
	return 0
}

// CPUTime returns the CPU time that a process has used. It fails for the id of a thread.
func CPUTime(pid int) (time.Duration, bool) {
	const schedulerClock = 2 // CPUCLOCK_SCHED
	return ReadClock(^int32(pid)<<3 | schedulerClock)
}

// ReadClock makes a raw system call, because an ordinary one wakes the Go runtime's monitor thread.
func ReadClock(id int32) (time.Duration, bool) {
	var now unix.Timespec
	_, _, errno := unix.RawSyscall(unix.SYS_CLOCK_GETTIME, uintptr(id), uintptr(unsafe.Pointer(&now)), 0)
	return time.Duration(now.Nano()), errno == 0
}

// ContextSwitches returns how many the host has had since it booted, or 0 if that cannot be read.
func ContextSwitches() uint64 {
	fs, _ := procfs.NewDefaultFS() // if it fails, so does Stat
	stat, _ := fs.Stat()
	return stat.ContextSwitches
}
