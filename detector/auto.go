package detector

import (
	"fmt"
	"time"

	"phased/word"
)

// These are the default and the bounds of the shortest time that behaviour must last to be a phase.
const (
	DefaultMinPhase  = 75 * time.Millisecond
	ShortestMinPhase = 50 * time.Millisecond
	LongestMinPhase  = time.Hour
)

// A Change says that a phase has begun, and so that the one before it has ended.
type Change struct {
	Time  time.Duration // when the change was recognised
	Since time.Duration // when the phase began
	Phase int           // from 1; the same each time the behaviour returns
	Label string        // the function that sets the phase apart; it may change at the first few visits
	Seen  int           // visits so far, this one included
	// Similarity, from 0 to 1, compares this visit with the phase's earlier ones. A new phase is
	// compared with the nearest known phase.
	Similarity float64
	Top        []Share       // the hottest functions
	Path       []string      // the commonest call path through the label, outermost first
	Threads    []ThreadShare // the busiest
	Stacks     Stacks
	Next       *Prediction // nil if the visits so far show no pattern
}

// Auto is a detector with one setting: how long behaviour must last to be a phase.
// It is not safe for concurrent use.
type Auto struct {
	minPhase    time.Duration
	marginScale float64
	functions   functions
	recent      recent
	known       *Library
	history     history
	visit       *visit // nil between phases

	now            time.Duration
	suspected      time.Duration // until when a change is suspected
	suspectedSince time.Duration // when it would have come
	lead           int           // the scale at which it shows best
	decidableAt    time.Duration // when it will have lasted long enough
	window         signature     // scratch
}

// NewAuto returns a detector for words whose methods are in the table. The table may grow while the
// detector runs. With a nil table, methods are named after their numbers.
func NewAuto(minPhase time.Duration, methods *word.Table) (*Auto, error) {
	if minPhase < ShortestMinPhase || minPhase > LongestMinPhase {
		return nil, fmt.Errorf("the shortest phase must be from 50ms to 1h, not %v", minPhase)
	}
	if methods == nil {
		methods = new(word.Table)
	}
	a := &Auto{minPhase: minPhase, marginScale: marginScaleFor(minPhase), functions: functions{methods: methods}, recent: recent{length: minPhase / blocksPerMinPhase}}
	a.Use(nil)
	return a, nil
}

// Use makes the detector keep its phases in the given library. Call it before the first sample.
// With a nil library, the detector makes its own.
func (a *Auto) Use(known *Library) {
	if known == nil {
		known = new(Library)
	}
	a.known, a.functions.known = known, known
}

// Add takes the next sample. It returns a change if a new visit has begun, and otherwise nil.
func (a *Auto) Add(s Sample) *Change {
	if s.Kernel && len(s.Frames) == 0 {
		return nil
	}
	a.now = s.Time
	if !a.recent.add(a.functions.point(s)) {
		return nil
	}
	if a.visit == nil {
		return a.findFirst()
	}
	a.visit.take(&a.recent)
	for _, find := range [...]func(*Auto) *Change{(*Auto).findCandidate, (*Auto).reconsider, (*Auto).findChange} {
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
	hot := countsOf(a.recent.closed())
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
	stacks := a.known.describe(phase, a.recent.closed())
	a.visit, a.suspected = newVisit(phase, since, &a.window), 0
	a.visit.candidates = a.known.candidatesOf(phase, &a.visit.signature)
	return &Change{
		Time: a.now, Since: since, Phase: phase.id, Label: phase.label, Seen: phase.seen,
		Path: stacks.path(phase.label), Threads: stacks.busiestThreads(), Stacks: stacks,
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
	if retired, survivor := a.known.mergeDuplicate(phase); retired != 0 {
		a.history.rename(retired, survivor)
	}
	a.visit = nil
}
