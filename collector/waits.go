package collector

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"phased/internal/proc"
	"phased/internal/proc/stall"
	"phased/internal/profile/encode"
	"phased/internal/symbols/unwind"
	"phased/word"
	"phased/word/profile"
)

const (
	// The copy of a thread's stack starts small, and doubles until it holds the whole stack.
	smallestCopy = 4 << 10
	largestCopy  = 64 << 10

	threadsPerCall = 32 // read in one guarded call, which costs more than reading a thread does
	maxPlaces      = 1 << 10
)

// A place is a kind of wait and a stack, shared by the threads that wait there.
type place struct {
	profile.Wait
	versions []uint32 // of the frames' numbers
}

// isCurrent reports whether the frames' numbers still stand for the same methods.
func (p *place) isCurrent(methods *word.Table) bool {
	for i, number := range p.Frames {
		if !methods.Use(number, p.versions[i]) {
			return false
		}
	}
	return true
}

// A waitReader holds what an instance's looks reuse.
type waitReader struct {
	places  map[string]*place
	limiter stall.Limiter
	stack   profile.Sample
	look    profile.Waits
	cpu     time.Duration // the instance's CPU time at the last look
	warned  bool
}

// look tells the sink where the active threads are. It returns how many it had to read, and whether CPU time alone
// showed that all are running.
func (in *Instance) look(now time.Duration) (visited int, allRunning bool) {
	s, r := &in.threads, &in.waits
	s.keepActive(in.pace.RanSince)
	r.look = profile.Waits{Time: in.clamp(now), Waiting: r.look.Waiting[:0]}
	allRunning = in.meter.cores >= alwaysRunning*float64(len(s.active))
	if allRunning {
		r.look.Running = len(s.active)
	} else {
		stale, running := in.staleThreads(now)
		allRunning = running > 0 && running == len(s.active)
		for batch := range slices.Chunk(stale, threadsPerCall) {
			if !in.locate(batch) {
				return len(s.active), false
			}
		}
		in.countPlaces()
		visited = len(s.active)
	}
	in.sink.Waits(&r.look)
	return visited, allRunning
}

// A staleThread is one whose place is not known, with how long it has queued for a CPU since the last look.
type staleThread struct {
	*thread
	queued time.Duration
}

// staleThreads returns the active threads that must be read. One that has not run is where it was, and one that
// has been runnable since the last look still is: those are only counted.
func (in *Instance) staleThreads(now time.Duration) (stale []staleThread, runnable int) {
	// An idle instance's CPU time is read just before a look, so it shows whether any thread has run.
	noneRan := in.pace.Idle && in.meter.read.at == now && in.meter.cpu == in.waits.cpu
	in.waits.cpu = in.meter.cpu
	for _, t := range in.threads.active {
		before, elapsed, wasRead := t.schedule, now-t.readAt, t.readAt != 0
		t.readAt, t.ran = now, 0
		if !noneRan || t.place == nil {
			schedule, ok := in.threads.readSchedule(t)
			if !ok {
				continue
			}
			if schedule != before {
				t.schedule, t.ranAt, t.place = schedule, now, nil
			}
			t.ran = max(0, schedule.Ran-before.Ran)
		}
		if t.place == nil || t.place.Kind == profile.OnCPU || !t.place.isCurrent(in.methods) {
			t.place = nil
			s := staleThread{t, t.schedule.Queued - before.Queued}
			if wasRead && float64(s.ran+s.queued) >= alwaysRunning*float64(elapsed) {
				in.placeRunnable(s)
				runnable++
			} else {
				stale = append(stale, s)
			}
		}
	}
	return stale, runnable
}

// placeRunnable goes by how a thread has lately spent its time, since the kernel does not say whether it is on a CPU.
func (in *Instance) placeRunnable(t staleThread) {
	if rand.N(max(0, t.ran+t.queued)+1) >= t.ran {
		t.place = in.waits.placeFor(in.methods, profile.Wait{Kind: profile.OnCPU})
	}
}

// A blockedThread is what was read of a thread.
type blockedThread struct {
	proc.Syscall
	kind  profile.WaitKind
	stack []byte // as it is given, its length is how much to copy
	err   error
}

// read may block, so it touches nothing but b.
func (b *blockedThread) read(t proc.Thread) {
	if b.Syscall, b.err = t.Syscall(); b.err != nil || b.Running {
		return
	}
	b.kind = kindOfSyscall(t, b.Syscall)
	if len(b.stack) > 0 {
		// Unlike /proc/PID/mem, this call refuses a device's registers.
		local := []unix.Iovec{{Base: &b.stack[0]}}
		local[0].SetLen(len(b.stack))
		n, _ := unix.ProcessVMReadv(t.TID, local, []unix.RemoteIovec{{Base: uintptr(b.SP), Len: len(b.stack)}}, 0)
		b.stack = b.stack[:max(0, n)]
	}
}

// locate finds where some threads wait, and reports whether their process answered in time.
func (in *Instance) locate(threads []staleThread) bool {
	r, c := &in.waits, in.collector
	ids, blocked, free := make([]proc.Thread, len(threads)), make([]blockedThread, len(threads)), c.stackCopies
	for i, t := range threads {
		t.stackSize = max(t.stackSize, smallestCopy)
		if len(free) < t.stackSize {
			c.stackCopies = make([]byte, max(t.stackSize, min(2*len(c.stackCopies), threadsPerCall*largestCopy)))
			free = c.stackCopies
		}
		ids[i], blocked[i].stack, free = t.Thread, free[:t.stackSize], free[t.stackSize:]
	}
	_, err := stall.Call(&r.limiter, func() bool {
		for i, id := range ids {
			blocked[i].read(id)
		}
		return true
	}, func(bool) {})
	if err != nil {
		c.stackCopies = nil // the call may yet write there
		return false
	}
	var deeper []staleThread
	for i, t := range threads {
		switch b := &blocked[i]; {
		case errors.Is(b.err, fs.ErrPermission):
			in.warnOfWaits(t.PID)
			t.place = r.placeFor(in.methods, profile.Wait{Kind: profile.OnOther})
		case b.err != nil, !b.Running && b.SP == 0: // it has ended, or is one that the kernel runs for the process
			t.ranAt, t.place = -1, nil
		case b.Running:
			in.placeRunnable(t)
		case !in.unwindBlocked(t.thread, b):
			deeper = append(deeper, t)
		}
	}
	return len(deeper) == 0 || in.locate(deeper)
}

func (in *Instance) warnOfWaits(pid int) {
	if !in.waits.warned {
		in.waits.warned = true
		in.collector.options.Warn(fmt.Errorf("%s: cannot see where the threads of process %d wait: run phased with CAP_SYS_PTRACE", in.spec.Name, pid))
	}
}

// unwindBlocked sets a thread's place, unless it has woken meanwhile. It returns false if more of the stack is needed.
func (in *Instance) unwindBlocked(t *thread, b *blockedThread) bool {
	p, s := t.process, &in.waits.stack
	*s = profile.Sample{Time: in.waits.look.Time, Frames: s.Frames[:0]}
	if p.space != nil && !p.mapsUnread {
		state := unwind.Thread{Stack: [2]unwind.Region{{Start: b.SP, Bytes: b.stack}}}
		state.SetPlace(ownArch, b.PC, b.SP)
		p.findRuntime(false)
		tick := encode.Tick{Thread: &state, Runtime: p.runtime}
		tick.TID, tick.Sleeping = t.TID, true
		in.encoder.EncodeStack(s, p.space, &tick)
		if unwind.ArchFor(p.space.Machine()) != ownArch { // its system calls have other numbers
			b.kind = profile.OnOther
		}
	}
	if s.StackEnd == profile.NoStack {
		s.Frames = s.Frames[:0]
	}
	if s.StackEnd != profile.Whole && len(b.stack) == t.stackSize && t.stackSize < largestCopy {
		t.stackSize *= 2
		return false
	}
	if after, ok := in.threads.readSchedule(t); ok && after.Turns == t.schedule.Turns {
		kind := refineKind(b.kind, b.Syscall, s.Frames, in.methods)
		t.schedule, t.place = after, in.waits.placeFor(in.methods, profile.Wait{Kind: kind, Frames: s.Frames, StackEnd: s.StackEnd})
	}
	return true
}

func (r *waitReader) placeFor(methods *word.Table, w profile.Wait) *place {
	key := append(append(make([]byte, 0, 256), w.Kind...), byte(w.StackEnd))
	for _, number := range w.Frames {
		key = binary.LittleEndian.AppendUint16(key, number)
	}
	p := r.places[string(key)]
	if p == nil || !p.isCurrent(methods) {
		if r.places == nil || len(r.places) == maxPlaces {
			r.places = map[string]*place{}
		}
		w.Frames = slices.Clone(w.Frames)
		p = &place{Wait: w}
		for _, number := range w.Frames {
			p.versions = append(p.versions, methods.Version(number))
		}
		r.places[string(key)] = p
	}
	return p
}

// countPlaces fills in the look from the places of the active threads.
func (in *Instance) countPlaces() {
	in.threads.keepActive(in.pace.RanSince)
	look, index := &in.waits.look, map[*place]int{}
	var ran []time.Duration // by place
	var all time.Duration
	for _, t := range in.threads.active {
		if all += t.ran; t.place == nil {
			look.Running++
			continue
		}
		i, known := index[t.place]
		if !known {
			i, index[t.place] = len(look.Waiting), len(look.Waiting)
			look.Waiting, ran = append(look.Waiting, t.place.Wait), append(ran, 0)
			look.Waiting[i].Thread = profile.Thread{Name: t.process.threadName(t.TID), Process: t.process.threadName(t.PID)}
		}
		look.Waiting[i].Threads++
		ran[i] += t.ran
	}
	for i := range ran {
		look.Waiting[i].Percent = int(100 * ran[i] / max(1, all))
	}
}
