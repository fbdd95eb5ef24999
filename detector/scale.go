package detector

import (
	"maps"
	"slices"
	"time"
)

// A program that changes thick and fast without settling into a few known phases, as a build does, is told best
// in longer ones.
const (
	scaleVisits   = 8 // the latest visits, by which that is judged
	fewPhases     = 4
	settledShare  = 0.9 // of their time, in so few phases
	readableVisit = 3 * time.Second
	longestScale  = 5 * time.Second
)

// AdaptScale lets the shortest phase lengthen while changes come thick and fast without settling into a few known
// phases. It comes back afterwards.
func (a *Auto) AdaptScale() { a.adapts = true }

// MinPhase returns how long behaviour must now last to be a phase.
func (a *Auto) MinPhase() time.Duration { return a.minPhase }

// rescale is called as a visit begins.
func (a *Auto) rescale(predicted bool) {
	stays := a.history.stays
	if !a.adapts || len(stays) < scaleVisits {
		return
	}
	stays = stays[len(stays)-scaleVisits:]
	times := map[int]time.Duration{}
	for _, s := range stays {
		times[s.phase] += s.length
	}
	var inFew, whole time.Duration
	for i, time := range slices.Backward(slices.Sorted(maps.Values(times))) {
		if whole += time; len(times)-i <= fewPhases {
			inFew += time
		}
	}
	mean, fast := (a.since-stays[0].since)/(scaleVisits-1), readableVisit
	if a.minPhase == a.shortest {
		fast /= 3
	}
	if predicted || len(times) <= fewPhases {
		a.setScale(a.minPhase / 2)
	} else if mean < fast && float64(inFew) < settledShare*float64(whole) {
		a.setScale(2 * a.minPhase)
	}
}

// relax shortens the scale again while one phase holds.
func (a *Auto) relax() {
	if a.minPhase > a.shortest && a.now-max(a.since, a.rescaled) > 2*readableVisit+2*a.minPhase {
		a.setScale(a.minPhase / 2)
	}
}

func (a *Auto) setScale(scale time.Duration) {
	a.minPhase, a.rescaled = max(a.shortest, min(scale, longestScale)), a.now
}
