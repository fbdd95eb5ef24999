package session

import (
	"time"

	"phased/word/profile"
)

const (
	// A thread that has not run for this long is background.
	backgroundAfter = 5 * time.Second
	// An instance that has hardly run for this long is quiet, and may be about to be announced as idle.
	quietAfter = 500 * time.Millisecond
)

// Waits gives a look at the threads to the detector.
func (s *Session) Waits(look *profile.Waits) {
	s.detector.addWaits(look, s.changed)
}

// threadsOfInterest says which threads looks should take in. Those of a quiet instance are the ones that ran in its
// last phase, or all if it has had none.
func (s *Session) threadsOfInterest() (ranSince time.Duration, quiet bool) {
	if !s.idleness.idle && s.lastInput-max(s.idleness.busyUntil(), s.header.Time) < quietAfter {
		return max(1, s.lastInput-backgroundAfter), false
	}
	// Threads that block one by one can make a short last phase, which must not hide the first of them.
	return max(0, min(s.began, s.sampled-s.idleness.window)), true
}
