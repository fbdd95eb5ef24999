package detector

import (
	"fmt"
	"time"

	"phased/word"
)

// The shortest behaviour that counts as a phase: its default and its bounds.
const (
	DefaultMinPhase  = 75 * time.Millisecond
	ShortestMinPhase = 50 * time.Millisecond
	LongestMinPhase  = time.Hour
)

// A Change says that a phase has begun, and so that the one before it has ended.
type Change struct {
	Time  time.Duration // when it was recognised
	Since time.Duration // when it began
	Phase int           // from 1; the same each time the behaviour returns
	Label string        // the function that set it apart when it was new
	Seen  int           // visits so far, this one included
	// Similarity, from 0 to 1, is to the phase's earlier visits or, if it is new, to the nearest known phase.
	Similarity float64
	Top        []Share
	Next       *Prediction // nil where there is no pattern
}

// Auto is a detector with one setting: how long behaviour must last to be a phase.
// It is not safe for concurrent use.
type Auto struct {
	minPhase  time.Duration
	functions functions
	recent    recent
	known     library
	history   history
	visit     *visit // nil between phases

	now       time.Duration
	suspected time.Duration // until when a change is suspected
	window    signature     // scratch
	before    signature
}

// NewAuto returns a detector for words whose methods are in the table, which may grow as it runs.
// With a nil table, methods are known by their numbers.
func NewAuto(minPhase time.Duration, methods *word.Table) (*Auto, error) {
	if minPhase < ShortestMinPhase || minPhase > LongestMinPhase {
		return nil, fmt.Errorf("the shortest phase must be from 50ms to 1h, not %v", minPhase)
	}
	if methods == nil {
		methods = new(word.Table)
	}
	return &Auto{minPhase: minPhase, functions: functions{methods: methods}, recent: recent{length: minPhase / blocksPerMinPhase}}, nil
}

// Add takes the next sample. It returns a change if that has shown one, and otherwise nil.
func (a *Auto) Add(s Sample) *Change {
	a.now = s.Time
	if !a.recent.add(a.functions.point(s)) {
		return nil
	}
	if a.visit == nil {
		return a.findFirst()
	}
	a.visit.take(&a.recent)
	return a.findChange()
}

// Pause ends the present phase at the given time, because the program has gone idle.
func (a *Auto) Pause(since time.Duration) {
	if a.visit != nil {
		a.leave(len(a.recent.closed()), since)
	}
	a.recent.clear()
}

// begin starts a visit with the latest points, which a.window tallies.
func (a *Auto) begin(points int, match match) *Change {
	all := a.recent.closed()
	since := all[len(all)-points].time
	if a.visit != nil {
		a.leave(len(all)-points, since)
	} else {
		a.recent.drop(len(all) - points)
	}
	hot := heatOf(a.recent.closed())
	phase := a.known.resolve(match.phase)
	if phase == nil {
		phase = a.known.add(hot)
	}
	a.known.touch(phase)
	hot.merge(phase.hot)
	a.visit, a.suspected = newVisit(phase, since, &a.window), 0
	return &Change{
		Time: a.now, Since: since, Phase: phase.id, Label: phase.label, Seen: phase.seen,
		Similarity: min(1, max(0, 1-match.effect)), Top: hot.top(), Next: a.history.enter(phase.id, since, a.now),
	}
}

// leave ends the visit, to which the oldest of the recent points belong.
func (a *Auto) leave(points int, at time.Duration) {
	v := a.visit
	v.signature.add(a.recent.closed()[points:], -1)
	v.retire(&a.recent, points)
	a.history.leave(at)
	if retired, survivor := a.known.learn(v, at-v.since); retired != 0 {
		a.history.rename(retired, survivor)
	}
	a.visit = nil
}

// Alertness says how closely a program should be watched for now.
type Alertness int

// The degrees of alertness.
const (
	Steady     Alertness = iota // the phase has held for long
	Unsettled                   // it changed not long ago
	Suspicious                  // it may be changing, or is expected to
)

// Alertness tells whoever takes the samples when more of them are worth their cost.
func (a *Auto) Alertness() Alertness {
	switch {
	case a.visit == nil, a.now < a.suspected, a.now-a.visit.since < 3*a.minPhase, a.history.expectsChange(a.now, 2*a.minPhase):
		return Suspicious
	case a.Restless():
		return Unsettled
	}
	return Steady
}

// Restless reports whether the program has been changing phase every few seconds.
func (a *Auto) Restless() bool { return a.history.changedSince(a.now - 60*a.minPhase) }
