package collector

import (
	"maps"
	"slices"
	"time"

	"phased/internal/proc"
)

// maxOpenSchedules bounds the descriptors that an instance keeps open to make looks cheaper.
const maxOpenSchedules = 64

// A thread is what looks have learnt of one thread.
type thread struct {
	proc.Thread
	process   *process
	schedule  proc.Schedule
	file      int           // its open schedstat, or 0
	ranAt     time.Duration // when it was last found to have run; 0 if it has not since sampling began
	readAt    time.Duration // when a look last read its schedule
	ran       time.Duration // the CPU time that it had used since the look before
	isActive  bool
	place     *place // where it has waited since schedule was read; nil if that is not known
	stackSize int    // how much of its stack to copy
}

// A threadSet holds an instance's threads. Only the active ones, which have run lately, cost anything at a look.
type threadSet struct {
	all      map[int]*thread
	active   []*thread
	since    time.Duration // every thread that has run since then is active
	open     int           // schedstat files
	searched bool          // all has been filled, so a thread that it lacks is new
}

// get returns a process's thread, which it adds if need be.
func (s *threadSet) get(p *process, tid int) (t *thread, isNew bool) {
	if t = s.all[tid]; t != nil && t.process == p {
		return t, false
	}
	if s.all == nil {
		s.all = map[int]*thread{}
	}
	t = &thread{Thread: proc.Thread{PID: p.pid, TID: tid}, process: p}
	s.all[tid] = t
	return t, true
}

// noteRunning makes the thread of a sample active.
func (in *Instance) noteRunning(p *process, tid int, at time.Duration) {
	if in.pace.Looks > 0 {
		t, _ := in.threads.get(p, tid)
		t.ranAt = at
		in.threads.activate(t)
	}
}

func (s *threadSet) activate(t *thread) {
	if !t.isActive && t.ranAt >= s.since {
		t.isActive, s.active = true, append(s.active, t)
	}
}

// keepActive leaves active just the threads that have run since a time, and are not known to have ended.
func (s *threadSet) keepActive(since time.Duration) {
	widens := since < s.since
	if s.since = since; widens {
		for _, t := range s.all {
			s.activate(t)
		}
	}
	s.active = slices.DeleteFunc(s.active, func(t *thread) bool {
		if t.isActive = t.ranAt >= since && s.all[t.TID] == t && t.isWatched(); !t.isActive {
			s.closeFile(t)
		}
		return !t.isActive
	})
}

func (t *thread) isWatched() bool {
	p := t.process
	return p.instance.processes[p.pid] == p && p.watches(t.TID) && !p.awaitingExec
}

// readSchedule forgets a thread that has ended.
func (s *threadSet) readSchedule(t *thread) (schedule proc.Schedule, ok bool) {
	if t.file == 0 {
		if fd, err := t.OpenSchedule(); err == nil {
			t.file, s.open = fd, s.open+1
		}
	}
	if t.file != 0 {
		schedule, ok = proc.ReadSchedule(t.file)
	}
	if !t.isActive || s.open > maxOpenSchedules {
		s.closeFile(t)
	}
	if !ok {
		delete(s.all, t.TID)
	}
	return schedule, ok
}

func (s *threadSet) closeFile(t *thread) {
	if t.file != 0 {
		proc.Close(t.file)
		t.file, s.open = 0, s.open-1
	}
}

func (s *threadSet) close() {
	for _, t := range s.active {
		s.closeFile(t)
	}
}

// searchThreads finds the threads that have run without being sampled, as one does that wakes only to block again.
func (in *Instance) searchThreads(now time.Duration) {
	s := &in.threads
	if s.keepActive(in.pace.RanSince); s.searched && len(s.active) == in.meter.threads && len(s.all) == len(s.active) {
		return
	}
	listed := map[int]bool{} // the ids of the threads of the processes that were searched
	for _, p := range in.processes {
		if p.wasSearched && p.cpu == p.cpuAtSearch {
			continue
		}
		p.wasSearched, p.cpuAtSearch, listed[p.pid] = true, p.cpu, true
		for _, found := range proc.Threads(p.pid) {
			if listed[found.TID] = true; !p.watches(found.TID) {
				continue
			}
			t, isNew := s.get(p, found.TID)
			if t.isActive {
				continue
			}
			if schedule, ok := s.readSchedule(t); ok {
				if schedule != t.schedule && (s.searched || !isNew) {
					t.ranAt, t.place = now, nil
				}
				t.schedule = schedule
				s.activate(t)
			}
		}
	}
	s.searched = true
	maps.DeleteFunc(s.all, func(tid int, t *thread) bool { return listed[t.PID] && !listed[tid] || !t.isWatched() })
}
