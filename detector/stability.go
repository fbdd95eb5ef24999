package detector

import "time"

// Stability says how likely a program's phase is to change soon.
type Stability int

// The degrees of stability, from the highest to the lowest.
const (
	Stable          Stability = iota // the phase has held for long
	RecentlyChanged                  // the phase changed not long ago
	ChangeSuspected                  // the phase may be changing, or is expected to
)

// settling is how long a phase must hold to be steady, in shortest phases.
const settling = 80

// Stability returns the present stability, from which a sampler can tell when a higher rate is worth its cost.
func (a *Auto) Stability() Stability {
	switch {
	case a.phase == nil, a.now < a.suspected, a.history.expectsChange(a.now, 2*a.minPhase):
		return ChangeSuspected
	case a.now-a.since < settling*a.minPhase:
		return RecentlyChanged
	}
	return Stable
}

// TimeToDecision returns how long it will be until a suspected change can be announced. It returns 0
// if no change is suspected. A reader that sleeps for this time gets the earliest event for the fewest wake-ups.
func (a *Auto) TimeToDecision() time.Duration {
	if a.now >= a.suspected || a.now >= a.decidableAt {
		return 0
	}
	return a.decidableAt - a.now + a.minPhase/16
}

// Confirmed returns the time up to which the present phase is known to hold. A change that has yet to be
// announced will most likely be dated later.
func (a *Auto) Confirmed() time.Duration {
	if a.phase == nil {
		return 0
	}
	// A change has shown itself by the time that it has lasted half a shortest phase, and had some samples.
	confirmed := min(a.now-a.minPhase/2, a.recent[max(0, len(a.recent)-fewestSamples)].time)
	if a.now < a.suspected {
		return min(confirmed, a.suspectedSince)
	}
	return confirmed
}
