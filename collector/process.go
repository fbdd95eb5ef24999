package collector

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"phased/bpf"
	"phased/internal/proc"
	"phased/internal/symbols/addrspace"
	"phased/internal/symbols/runtimes"
)

// A process is one process of an instance.
type process struct {
	instance    *Instance
	pid         int
	space       *addrspace.Space
	started     uint64         // as in /proc/PID/stat; 0 if it was never read
	scannedAt   time.Duration  // when its state was read from /proc; earlier records are out of date
	watched     map[int]bool   // by thread id; nil unless Spec.Thread is set
	threadNames map[int]string // by thread id, as far as they are known

	liveThread   int // its first thread, unless that has exited
	awaitingExec bool
	mayHaveEnded bool
	mapsUnread   bool // its mappings could not be read in time

	runtime       runtimes.Runtime // nil if it has none
	python        bpf.PythonLayout // of the runtime, if BPF lists its frames
	searchedFiles int              // what FilesOpened gave when a runtime was last looked for

	runtimeFailures int
	retryRuntimeAt  time.Duration // 0 if no retry is due

	devices      devices
	counted      counted
	translations translations
	cpu          time.Duration // its CPU time at the last readCPU
	cpuAtScan    time.Duration
	cpuAtSearch  time.Duration
	wasSearched  bool          // for threads that have run
	sampled      time.Duration // the CPU time that its samples since the last readCPU represent
}

const kernelThreadFlag = 0x00200000 // PF_KTHREAD

// checkProc makes sure that /proc belongs to this process's PID namespace.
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

// hasEnded reports whether all threads of a process have exited, and not only the first.
func hasEnded(stat proc.Info) bool {
	return (stat.State == "Z" || stat.State == "X") && stat.NumThreads <= 1
}

// join makes a process part of an instance.
func (in *Instance) join(pid int) *process {
	p := &process{instance: in, pid: pid, liveThread: pid, threadNames: map[int]string{}}
	if in.spec.Thread != "" {
		p.watched = map[int]bool{}
	}
	in.processes[pid], in.collector.processes[pid] = p, p
	return p
}

// forget drops a process that has ended. It leaves the BPF map alone, because the programs have already removed the
// process and its pid may now belong to a new member.
func (p *process) forget() {
	in := p.instance
	in.meter.cpu += p.sampled
	p.counted.passToParent()
	delete(in.processes, p.pid)
	delete(in.collector.processes, p.pid)
	if p.space != nil {
		p.space.Close()
	}
}

// leave drops a process that may still be running.
func (p *process) leave() {
	if sampler := p.instance.collector.sampler; sampler != nil {
		sampler.Remove(p.pid)
	}
	p.forget()
}

func (p *process) member() bpf.Member {
	m := bpf.Member{Instance: p.instance.slot, CodeId: p.translations.codeID, Modules: p.translations.modules}
	m.Checked = p.space != nil && p.devices == noDevices && p.instance.collector.noDeviceWatch == nil
	if m.Checked && p.space.GoProgram() != nil {
		m.IsGo, m.GoTls = true, p.space.GoProgram().TLS
	}
	if p.runtime != nil {
		m.Python = p.python
	}
	return m
}

// setRuntime gives a process its runtime, and has BPF list its frames if they are on the heap.
func (p *process) setRuntime(found runtimes.Runtime) error {
	p.runtime, p.python = found, bpf.PythonLayout{}
	heap, isOnHeap := found.(runtimes.HeapRuntime)
	sampler := p.instance.collector.sampler
	if !isOnHeap || sampler == nil {
		return nil
	}
	if err := sampler.LoadPython(); err != nil {
		return fmt.Errorf("this kernel cannot list the frames of %s (%w)", found, err)
	}
	_, err := binary.Decode(heap.Layout(), binary.LittleEndian, &p.python)
	sampler.Update(p.pid, p.member())
	return err
}

// inheritRuntime gives a child its parent's runtime, as BPF has done.
func (p *process) inheritRuntime(parent *process) {
	if heap, ok := parent.runtime.(runtimes.HeapRuntime); ok {
		p.runtime, p.python = heap.Fork(p.space), parent.python
	}
}

func (p *process) isRunning() bool {
	stat, err := proc.Stat(p.pid)
	return err == nil && !hasEnded(stat)
}

func (p *process) isLeaderless() bool { return p.liveThread != p.pid }

func (p *process) watches(tid int) bool { return p.watched == nil || p.watched[tid] }

// setThreadName watches a thread or stops watching it, according to its new name.
func (p *process) setThreadName(tid int, name string) {
	if p.threadNames[tid] = name; p.watched != nil {
		p.setWatched(tid, proc.MatchName(p.instance.spec.Thread, name))
	}
}

// threadName reads the name of a thread that no record has named.
func (p *process) threadName(tid int) string {
	name, known := p.threadNames[tid]
	if !known {
		stat, err := proc.Stat(tid)
		if name = stat.Comm; err != nil {
			return p.threadNames[p.pid] // it has exited
		}
		p.threadNames[tid] = name
	}
	return name
}

func (p *process) setWatched(tid int, watched bool) {
	if p.watched == nil || p.watched[tid] == watched {
		return
	}
	if p.watched[tid] = watched; !watched {
		delete(p.watched, tid)
	}
	p.instance.meter.threadsChanged = true
}

// watchedThreads returns the threads of an instance that are to be sampled.
func (in *Instance) watchedThreads() []proc.Thread {
	var watched []proc.Thread
	for _, p := range in.processes {
		watched = append(watched, slices.DeleteFunc(proc.Threads(p.pid), func(thread proc.Thread) bool { return !p.watches(thread.TID) })...)
	}
	return watched
}

// reap forgets the processes that have ended.
func (in *Instance) reap() {
	if !in.meter.exits {
		return
	}
	in.meter.exits = false
	for _, p := range in.processes {
		if !p.mayHaveEnded {
			continue
		}
		// An exit record is not proof. The kernel also writes one when it takes the clocks off a process that gains
		// privilege, and when the first thread exits before the others.
		if p.scan() != nil {
			p.forget()
		} else if !p.isLeaderless() {
			in.clocksStale, in.meter.threadsChanged = true, true
		}
	}
}
