package detector

import "time"

// Stability says how closely a program should be watched for now.
type Stability int

// The degrees of alertness.
const (
	Stable          Stability = iota // the phase has held for long
	RecentlyChanged                  // it changed not long ago
	ChangeSuspected                  // it may be changing, or is expected to
)

// settling is how long a phase must hold to be steady, in shortest phases.
const settling = 60

// Stability tells whoever takes the samples when more of them are worth their cost.
func (a *Auto) Stability() Stability {
	switch {
	case a.visit == nil, a.now < a.suspected, a.now-a.visit.since < 2*a.minPhase, a.history.expectsChange(a.now, 2*a.minPhase):
		return ChangeSuspected
	case a.ChangesOften(), a.now-a.visit.since < settling/2*a.minPhase:
		return RecentlyChanged
	}
	return Stable
}

// TimeToDecision returns how long it will be until a suspected change can be announced. Reading samples just
// then, and seldom before, gives the earliest event for the fewest wakes. It is 0 if there is none.
func (a *Auto) TimeToDecision() time.Duration {
	if a.now >= a.suspected || a.now >= a.ripe {
		return 0
	}
	return a.ripe - a.now + a.recent.length*3/4
}

// ChangesOften reports whether the program has been changing phase every few seconds.
func (a *Auto) ChangesOften() bool { return a.history.changedSince(a.now - settling*a.minPhase) }

// Confirmed returns the time up to which the present phase is known to hold. A change that has yet to be
// announced will most likely be dated later.
func (a *Auto) Confirmed() time.Duration {
	if a.visit == nil || len(a.recent.starts) < shortestWindow {
		return 0
	}
	confirmed := a.recent.last(shortestWindow)[0].time
	if a.now < a.suspected {
		return min(confirmed, a.suspectedSince)
	}
	return confirmed
}
