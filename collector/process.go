package collector

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/procfs"

	"phased/bpf"
	"phased/internal/proc"
	"phased/internal/symbols/addrspace"
)

// A process is one process of a target.
type process struct {
	target  *Instance
	pid     int
	code    *addrspace.Space
	started uint64        // as in /proc/PID/stat; 0 if it was never read
	known   time.Duration // when its state was read from /proc; earlier records are out of date
	watched map[int]bool  // by thread, if the target has a pattern for them

	liveThread   int // its first thread, unless that has exited
	awaitingExec bool
	mayHaveEnded bool
	unread       bool // its mappings could not be read in time

	devices      devices
	counted      counted
	translations translations
	cpu          time.Duration // its CPU time at the last reading
	cpuAtScan    time.Duration
	sampled      time.Duration // the CPU time that its samples since then stand for
}

const kernelThreadFlag = 0x00200000 // PF_KTHREAD

// checkProc makes sure that a pid means the same process in /proc as it does to us.
func checkProc() error {
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return Problem{Cause: "/proc does not show the PID namespace that phased is in", Fix: "mount one that does, as `unshare --mount-proc` would"}
	}
	return nil
}

// Identify returns the pid and the name of the process that has the given process or thread id.
func Identify(id int) (pid int, name string, err error) {
	if err := checkProc(); err != nil {
		return 0, "", err
	}
	status, err := proc.Status(id)
	if err != nil {
		return 0, "", explainProcess(id, err)
	}
	stat, err := proc.Stat(status.TGID)
	switch {
	case err != nil:
		return 0, "", explainProcess(id, err)
	case stat.Flags&kernelThreadFlag != 0:
		return 0, "", fmt.Errorf("pid %d is a kernel thread, which runs no user code: choose a process", id)
	case hasEnded(stat):
		return 0, "", fmt.Errorf("process %d has exited and is a zombie: choose a running process", id)
	case stat.PID == os.Getpid():
		return 0, "", fmt.Errorf("pid %d is this phased: choose another process", id)
	}
	return stat.PID, stat.Comm, nil
}

// hasEnded tells a dead process from one whose first thread alone has exited.
func hasEnded(stat procfs.ProcStat) bool {
	return (stat.State == "Z" || stat.State == "X") && stat.NumThreads <= 1
}

// join makes a process part of a target.
func (t *Instance) join(pid int) *process {
	p := &process{target: t, pid: pid, liveThread: pid}
	if t.spec.Thread != "" {
		p.watched = map[int]bool{}
	}
	t.processes[pid], t.collector.processes[pid] = p, p
	return p
}

// forget drops a process that has ended. The BPF programs have done so already, and by now its pid
// may belong to a new member.
func (p *process) forget() {
	t := p.target
	t.meter.cpu += p.sampled
	p.counted.passToParent()
	delete(t.processes, p.pid)
	delete(t.collector.processes, p.pid)
	if p.code != nil {
		p.code.Close()
	}
}

// leave drops a process that may still be running.
func (p *process) leave() {
	if sampler := p.target.collector.sampler; sampler != nil {
		sampler.Remove(p.pid)
	}
	p.forget()
}

func (p *process) member() bpf.Member {
	return bpf.Member{Target: p.target.slot, Space: p.translations.space}
}

func (p *process) isLeaderless() bool { return p.liveThread != p.pid }

func (p *process) watches(tid int) bool { return p.watched == nil || p.watched[tid] }

// name notes a thread's name.
func (p *process) name(tid int, name string) {
	if p.watched != nil {
		p.setWatched(tid, proc.MatchName(p.target.spec.Thread, name))
	}
}

func (p *process) setWatched(tid int, watched bool) {
	if p.watched == nil || p.watched[tid] == watched {
		return
	}
	if p.watched[tid] = watched; !watched {
		delete(p.watched, tid)
	}
	p.target.meter.regrouped = true
}

// threads returns the process's threads: none, if it has gone.
func (p *process) threads() procfs.Procs {
	threads, _ := procfs.AllThreads(p.pid)
	return threads
}

// watchedThreads returns the threads of a target that are to be sampled.
func (t *Instance) watchedThreads() procfs.Procs {
	var watched procfs.Procs
	for _, p := range t.processes {
		watched = append(watched, slices.DeleteFunc(p.threads(), func(thread procfs.Proc) bool { return !p.watches(thread.PID) })...)
	}
	return watched
}

// reap forgets the processes that have ended.
func (t *Instance) reap() {
	if !t.meter.exits {
		return
	}
	t.meter.exits = false
	for _, p := range t.processes {
		if !p.mayHaveEnded {
			continue
		}
		// The kernel also reports an exit when it takes the clocks off a process that gains
		// privilege, and for a first thread that leaves the others running.
		if p.scan() != nil {
			p.forget()
		} else if !p.isLeaderless() {
			t.stale, t.meter.regrouped = true, true
		}
	}
}
