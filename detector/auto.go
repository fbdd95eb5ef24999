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
	brevity   float64
	functions functions
	recent    recent
	known     *Library
	history   history
	visit     *visit // nil between phases

	now            time.Duration
	suspected      time.Duration // until when a change is suspected
	suspectedSince time.Duration // when it would have come
	lead           int           // the scale at which it shows best
	ripe           time.Duration // when it will have lasted long enough
	window         signature     // scratch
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
	a := &Auto{minPhase: minPhase, brevity: brevityFor(minPhase), functions: functions{methods: methods}, recent: recent{length: minPhase / blocksPerMinPhase}}
	a.Use(nil)
	return a, nil
}

// Use makes the detector keep its phases in the given library. Call it before the first sample.
// With nil it has a library of its own.
func (a *Auto) Use(known *Library) {
	if known == nil {
		known = new(Library)
	}
	a.known, a.functions.known = known, known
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
	for _, find := range [...]func(*Auto) *Change{(*Auto).findRival, (*Auto).reconsider, (*Auto).findChange} {
		if change := find(a); change != nil {
			return change
		}
	}
	return nil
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
	phase := match.phase.resolve()
	if phase == nil {
		phase = a.known.add(hot)
	}
	a.known.touch(phase)
	if len(phase.hot) == 0 { // so that it has a description even if this visit is cut short
		phase.hot.merge(hot)
	} else {
		hot.merge(phase.hot)
	}
	a.visit, a.suspected = newVisit(phase, since, &a.window), 0
	a.visit.rivals = a.known.rivalsOf(phase, &a.visit.signature)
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
	phase := v.phase.resolve()
	v.addTo(phase)
	a.history.leave(at)
	if retired, survivor := a.known.mergeTwin(phase); retired != 0 {
		a.history.rename(retired, survivor)
	}
	a.visit = nil
}
