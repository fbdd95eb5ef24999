package detector

import (
	"cmp"
	"slices"
)

// A phase is a behaviour that has been seen.
type phase struct {
	id        int
	label     string
	seen      int
	lastSeen  int // in visits of any phase
	signature signature
	hot       heat
	wobble    wobble
	mergedTo  *phase
}

const (
	maxPhases = 64

	// A phase can be told from its like once it has had so many samples. After many more its signature
	// stays as it is, so that its id cannot drift into meaning something else.
	wellKnown = 300
	settled   = 8000

	// Samples belong to a known phase if their difference from it is under alike, and under a share of
	// their difference from the phase that they left.
	alike  = 0.2
	nearer = 0.25

	identical = 0.03 // two phases that differ by less are one
)

// A library holds the known phases, in order of id.
type library struct {
	phases []*phase
	lastID int
	visits int
}

// A match is the known phase that some samples belong to, if any.
type match struct {
	phase    *phase
	effect   float64 // of the difference from the nearest
	clear    bool    // no other known phase is nearly as near
	doubtful bool    // more samples might give another answer
}

// nearest finds the phase of samples that have left another, and differ from it by the given effect.
func (l *library) nearest(s *signature, left *phase, apart float64) match {
	var found *phase
	best, second := difference{effect: 2}, 2.0
	for _, p := range l.phases {
		if p == left {
			continue
		}
		d := contrast{x: s, y: &p.signature}.difference(1)
		if second = min(second, max(d.effect, best.effect)); d.effect < best.effect && p.signature.samples >= 2 {
			best, found = d, p
		}
	}
	m, limit := match{effect: best.effect}, min(alike, nearer*apart)
	if best.atLeast(1) >= limit {
		m.doubtful = best.atLeast(sure) < 2.5*limit
		return m
	}
	m.phase, m.clear = found, second-best.effect > 2*best.noise
	m.doubtful = best.effect > limit || !m.clear
	return m
}

// resolve returns the phase that p has become, should it have been merged.
func (p *phase) resolve() *phase {
	for p != nil && p.mergedTo != nil {
		p = p.mergedTo
	}
	return p
}

// add makes a new phase. If the library is full it forgets one, by preference one that never
// returned, so that a program that seldom repeats does not push out what does.
func (l *library) add(hot heat) *phase {
	if len(l.phases) == maxPhases {
		worth := func(p *phase) int { return p.lastSeen + 4*maxPhases*min(p.seen-1, 4) }
		l.remove(slices.MinFunc(l.phases, func(a, b *phase) int { return cmp.Compare(worth(a), worth(b)) }))
	}
	l.lastID++
	p := &phase{id: l.lastID, label: hot.label(l.phases), hot: heat{}}
	l.phases = append(l.phases, p)
	return p
}

func (l *library) remove(p *phase) {
	l.phases = slices.DeleteFunc(l.phases, func(other *phase) bool { return other == p })
}

func (l *library) touch(p *phase) {
	l.visits++
	p.seen, p.lastSeen = p.seen+1, l.visits
}

// learn adds a finished visit to its phase. If that shows the phase to be one with another, the
// older survives, and learn returns both ids.
func (l *library) learn(v *visit) (retired, survivor int) {
	p := v.phase
	if p.signature.samples >= settled {
		return 0, 0
	}
	p.signature.blend(&v.signature, 1)
	p.hot.merge(v.hot)
	for _, other := range l.phases {
		if other == p || min(p.signature.samples, other.signature.samples) < wellKnown ||
			(contrast{x: &p.signature, y: &other.signature}).difference(1).atLeast(1) > identical {
			continue
		}
		if other.id < p.id {
			p, other = other, p
		}
		p.signature.blend(&other.signature, 1)
		p.hot.merge(other.hot)
		p.seen, p.lastSeen, other.mergedTo = p.seen+other.seen, l.visits, p
		l.remove(other)
		return other.id, p.id
	}
	return 0, 0
}
