package discover

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"time"

	"phased/internal/proc"
)

const (
	// A process younger than this is polled more often, since it is likeliest to exec, be renamed or be moved.
	youngAge = 2 * time.Second

	// These bound the cost of one call, however many processes there are and however busy.
	maxClockReads = 128
	maxYoungFound = 32
	maxOldFound   = 8
	maxNewPIDs    = 4096
)

// Activity finds the processes that have started or run recently. Only those can have started to match
// and have anything to sample. It takes one system call for each process, which is far less than a scan.
type Activity struct {
	lastPID    int
	young, old []tracked // queues, polled from the front
}

type tracked struct {
	pid   int
	cpu   time.Duration
	found time.Time
}

// NewActivity starts to track the processes that exist now.
func NewActivity() *Activity {
	a := &Activity{lastPID: lastPID()}
	for _, pid := range proc.All() {
		if cpu, ok := proc.CPUTime(pid); ok && Look(pid).IsRunning() {
			a.old = append(a.old, tracked{pid: pid, cpu: cpu})
		}
	}
	return a
}

// Since returns the processes that have started since the last call, and some of those that have run.
// The rest come in later calls.
func (a *Activity) Since() []int {
	now := time.Now()
	pids := append(pollQueue(&a.young, maxYoungFound), pollQueue(&a.old, maxOldFound)...)
	a.young = slices.DeleteFunc(a.young, func(t tracked) bool {
		aged := now.Sub(t.found) > youngAge
		if aged && Look(t.pid).IsRunning() {
			a.old = append(a.old, t)
		}
		return aged
	})
	for _, pid := range a.newPIDs() {
		if _, ok := proc.CPUTime(pid); ok {
			a.young, pids = append(a.young, tracked{pid: pid, found: now}), append(pids, pid)
		}
	}
	return pids
}

// pollQueue polls the processes at the front of a queue and moves them to the back, dropping those that
// have ended. It returns those that have run, up to most.
func pollQueue(queue *[]tracked, most int) (ran []int) {
	for range min(len(*queue), maxClockReads) {
		t := (*queue)[0]
		*queue = (*queue)[1:]
		cpu, ok := proc.CPUTime(t.pid)
		if !ok {
			continue
		}
		*queue = append(*queue, tracked{t.pid, cpu, t.found})
		if cpu != t.cpu {
			ran = append(ran, t.pid)
		}
		if len(ran) == most {
			break
		}
	}
	return ran
}

// newPIDs returns the ids that the kernel has given to threads and processes since the last call.
func (a *Activity) newPIDs() (ids []int) {
	from, to := a.lastPID, lastPID()
	a.lastPID = to
	if to < from || to-from > maxNewPIDs { // ids start again from the bottom when they run out
		return slices.DeleteFunc(proc.All(), func(pid int) bool { return uint(pid-from-1) >= uint(to-from) })
	}
	for id := from + 1; id <= to; id++ {
		ids = append(ids, id)
	}
	return ids
}

func lastPID() int {
	text, _ := os.ReadFile("/proc/loadavg")
	pid, _ := strconv.Atoi(string(bytes.TrimSpace(text[bytes.LastIndexByte(text, ' ')+1:])))
	return pid
}
