package detector

import (
	"fmt"
	"slices"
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
	minPhase, shortest time.Duration // now, and as it was set
	adapts             bool
	rescaled           time.Duration

	namer   namer
	known   *Library
	history history

	now    time.Duration
	due    time.Duration // when the next running sample is taken
	recent []point       // of the visit
	learnt int           // how many of them the phase counts
	latest model         // scratch: the points that may begin the next

	phase        *phase // nil between phases
	since        time.Duration
	firstPoints  int // how many a new phase began with; 0 for a known one, and once it is no longer young
	windows      [4]window
	alternatives []alternative
	knownID      int // the library's last id when the alternatives were chosen

	suspected      time.Duration // until when a change is suspected
	suspectedSince time.Duration // when it would have come
	decidableAt    time.Duration // when it is next looked into
}

const (
	// These bound time and memory at any rate of samples.
	maxPerMinPhase = 128
	maxRecent      = 1024
)

// NewAuto returns a detector for words whose methods are in the table. The table may grow while the
// detector runs. With a nil table, methods are named after their numbers.
func NewAuto(minPhase time.Duration, methods *word.Table) (*Auto, error) {
	if minPhase < ShortestMinPhase || minPhase > LongestMinPhase {
		return nil, fmt.Errorf("the shortest phase must be from 50ms to 1h, not %v", minPhase)
	}
	if methods == nil {
		methods = new(word.Table)
	}
	a := &Auto{minPhase: minPhase, shortest: minPhase, namer: namer{methods: methods}}
	a.Use(nil)
	return a, nil
}

// Use makes the detector keep its phases in the given library. Call it before the first sample.
// With a nil library, the detector makes its own.
func (a *Auto) Use(known *Library) {
	if known == nil {
		known = new(Library)
	}
	a.known, a.namer.known = known, known
}

// Add takes the next sample. It returns a change if a new visit has begun, and otherwise nil.
func (a *Auto) Add(s Sample) *Change {
	if (s.Kernel || s.Waiting) && len(s.Frames) == 0 || !s.Waiting && s.Time < a.due {
		return nil
	}
	if a.now = max(a.now, s.Time); !s.Waiting {
		spacing := a.minPhase / maxPerMinPhase
		a.due = max(a.due, a.now-4*spacing) + spacing // several CPUs may tick together
	}
	if s.Time = a.now; len(a.recent) >= maxRecent {
		a.retire(maxRecent / 4)
	}
	a.recent = append(a.recent, a.namer.point(&s))
	if a.phase == nil {
		return a.findFirst()
	}
	a.relax()
	if a.knownID != a.known.lastID { // another instance has found a phase
		a.chooseAlternatives()
	}
	for i := range a.windows {
		a.windows[i].slide(a.recent, a.now, a.minPhase)
	}
	alarm, in := a.weigh(&a.recent[len(a.recent)-1])
	if alarm.evidence < threshold {
		alarm, in = a.reviewYoungPhase(alarm, in)
	}
	// Points under suspicion are not learnt, or a change would teach the phase to expect it.
	a.learnUpTo(max(a.learnt, len(a.recent)-min(alarm.points, maxRecent/2, int(mostWithheld*a.phase.resolve().samples))))
	return a.findChange(alarm, in)
}

// findFirst begins a visit where there is none, once there is enough to know it by.
func (a *Auto) findFirst() *Change {
	if a.now < a.decidableAt || !a.isEnough(a.recent, calls) && !a.isEnough(a.recent, functions) {
		return nil
	}
	a.tally(a.recent)
	a.decidableAt = a.now + (a.now-a.recent[0].time)/8
	return a.beginIfKnown(a.recent)
}

// beginIfKnown begins a visit with the latest points, unless it is worth waiting for more to be sure of their phase.
func (a *Auto) beginIfKnown(points []point) *Change {
	if found, sure := a.identify(points, a.phase.resolve()); sure || a.now-points[0].time >= time.Duration(patience*float64(a.minPhase)) {
		return a.begin(points, found)
	}
	return nil
}

// Pause ends the present phase at the given time, because the program has gone idle.
func (a *Auto) Pause(since time.Duration) {
	if a.phase != nil {
		a.leave(len(a.recent), since)
	}
	a.recent, a.decidableAt = a.recent[:0], 0
}

// begin starts a visit with the latest points.
func (a *Auto) begin(points []point, found match) *Change {
	since := points[0].time
	if a.phase != nil {
		a.leave(len(a.recent)-len(points), since)
	}
	p := found.phase.resolve()
	if a.firstPoints = 0; p == nil {
		p, a.firstPoints = a.known.add(), len(points)
	}
	a.known.visits++
	p.seen, p.lastSeen = p.seen+1, a.known.visits
	a.phase, a.since, a.suspected, a.decidableAt = p, since, 0, 0
	a.windows = [...]window{{scale: 1}, {scale: windowRatio}, {scale: windowRatio * windowRatio}, {scale: 1, waiting: true}}
	a.learnUpTo(len(a.recent))
	a.chooseAlternatives()
	c := &Change{Time: a.now, Since: since, Phase: p.id, Seen: p.seen, Similarity: found.similarity, Next: a.history.enter(p.id, since, a.now)}
	a.known.describe(c, p, a.recent)
	a.rescale(c.Next != nil)
	return c
}

func (a *Auto) chooseAlternatives() {
	a.alternatives = a.alternatives[:min(len(a.alternatives), len(a.windows))]
	for i := len(a.alternatives); i < len(a.windows); i++ {
		a.alternatives = append(a.alternatives, alternative{model: &a.windows[i].model})
	}
	for _, p := range a.known.latestBeside(a.phase.resolve()) {
		a.alternatives = append(a.alternatives, alternative{model: &p.model})
	}
	a.knownID = a.known.lastID
}

// retire drops the oldest recent points, which have proved to be part of the phase.
func (a *Auto) retire(points int) {
	if a.phase != nil {
		a.learnUpTo(max(a.learnt, points))
		a.phase.resolve().take(a.recent[:points])
		a.learnt, a.firstPoints = a.learnt-points, 0
	}
	for i := range a.windows {
		w := &a.windows[i]
		w.count(a.recent[min(w.from, points):min(w.to, points)], -1)
		w.from, w.to = max(0, w.from-points), max(0, w.to-points)
	}
	a.recent = slices.Delete(a.recent, 0, points)
}

// leave ends the visit, to which the oldest of the recent points belong.
func (a *Auto) leave(points int, at time.Duration) {
	a.learnUpTo(points)
	a.history.leave(at)
	if retired, survivor := a.known.mergeDuplicate(a.phase.resolve(), a.recent[:points]); retired != 0 {
		a.history.rename(retired, survivor)
	}
	a.retire(points)
	a.phase, a.alternatives, a.windows = nil, a.alternatives[:0], [4]window{}
}
