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
	hot       counts
	stacks    stackSample
	revisions int // how many more times the label may be chosen
	variance  variance
	mergedTo  *phase
	rebuilt   bool // its code has been rebuilt since it was seen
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

// A Library holds known phases. Detectors on one goroutine may share it, and it can be saved as JSON,
// so that an id means the same in all of them and after a restart. The zero value is empty.
type Library struct {
	phases []*phase          // in order of id
	builds map[string]string // by object
	lastID int
	nextID func(last int) int // nil to count up by one
	visits int
}

// A match is the known phase that some samples belong to, if any.
type match struct {
	phase     *phase
	effect    float64 // of the difference from the nearest
	clear     bool    // no other known phase is nearly as near
	uncertain bool    // more samples might give another answer
}

// nearest finds the phase of samples that have left another, and differ from it by the given effect.
func (l *Library) nearest(s *signature, left *phase, apart float64) match {
	var found *phase
	best, second := difference{effect: 2}, 2.0
	for _, p := range l.phases {
		if p == left {
			continue
		}
		d := p.differenceFrom(s)
		if second = min(second, max(d.effect, best.effect)); d.effect < best.effect && p.signature.samples >= 2 {
			best, found = d, p
		}
	}
	m, limit := match{effect: best.effect}, min(alike, nearer*apart)
	if best.atLeast(1) >= limit {
		m.uncertain = best.atLeast(sure) < 2.5*limit
		return m
	}
	m.phase, m.clear = found, second-best.effect > 2*best.noise
	m.uncertain = best.effect > limit || !m.clear
	if found.rebuilt && second < limit { // their functions do not tell the two apart
		m.phase = nil
	}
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
func (l *Library) add(hot counts) *phase {
	if len(l.phases) == maxPhases {
		worth := func(p *phase) int { return p.lastSeen + 4*maxPhases*min(p.seen-1, 4) }
		l.remove(slices.MinFunc(l.phases, func(a, b *phase) int { return cmp.Compare(worth(a), worth(b)) }))
	}
	if l.nextID != nil {
		l.lastID = l.nextID(l.lastID)
	} else {
		l.lastID++
	}
	p := &phase{id: l.lastID, label: hot.label(l.phases), hot: counts{}, revisions: 1 + labelRevisions}
	l.phases = append(l.phases, p)
	return p
}

func (l *Library) remove(p *phase) {
	l.phases = slices.DeleteFunc(l.phases, func(other *phase) bool { return other == p })
}

func (l *Library) touch(p *phase) {
	if p.rebuilt {
		p.signature, p.stacks, p.rebuilt = signature{}, stackSample{}, false
	}
	l.visits++
	p.seen, p.lastSeen = p.seen+1, l.visits
}

// mergeDuplicate makes one of p and any phase that has proved to be the same. The older survives.
func (l *Library) mergeDuplicate(p *phase) (retired, survivor int) {
	for _, other := range l.phases {
		if other == p || other.rebuilt || min(p.signature.samples, other.signature.samples) < wellKnown ||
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
