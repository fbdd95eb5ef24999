package session

import (
	"slices"
	"time"

	"phased/event"
	"phased/word/profile"
)

const (
	// A thread that has not run for this long is background.
	backgroundAfter = 5 * time.Second
	// An instance that has hardly run for this long is quiet, and may be about to be announced as idle.
	quietAfter = 500 * time.Millisecond
)

// Waits keeps a look at the threads, and gives it to the detector.
func (s *Session) Waits(look *profile.Waits) {
	_, quiet := s.threadsOfInterest()
	if s.waits.busy = !quiet; s.waits.busy {
		s.waits.lastBusy = look.Time
	}
	s.waits.add(look, s.header.Methods)
	if s.idleness.idle && s.phase == nil {
		s.announceIdle(look.Time)
	}
	s.detector.addWaits(look, s.changed)
}

// presentWaits returns every place where threads wait in the present phase, or lately if there is none.
func (s *Session) presentWaits() []event.Wait {
	if s.phase != nil {
		return s.waits.inPhase(s.phase.Phase, s.phase.Since)
	}
	// Looks from before the instance was known to be quiet were of other threads.
	return s.waits.latest(max(s.waits.lastBusy+1, s.lastInput-quietAfter))
}

// threadsOfInterest says which threads looks should take in. Those of a quiet instance are the ones that ran in its
// last phase, or all if it has had none.
func (s *Session) threadsOfInterest() (ranSince time.Duration, quiet bool) {
	if !s.idleness.idle && !s.idleness.isQuiet() {
		return max(1, s.lastInput-backgroundAfter), false
	}
	// Threads that block one by one can make a short last phase, which must not hide the first of them.
	return max(0, min(s.began, s.sampled-s.idleness.window)), true
}

// isQuiet reports whether the instance has used as little as an idle one, for the last quietAfter at least.
func (t *idleTracker) isQuiet() bool {
	for _, r := range slices.Backward(t.readings) {
		last := t.readings[len(t.readings)-1]
		if elapsed := last.time - r.time; elapsed >= quietAfter {
			return float64(last.cpu-r.cpu) < idleBelow*float64(elapsed)
		}
	}
	return false
}
