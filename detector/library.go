package detector

import (
	"cmp"
	"slices"
)

const (
	maxPhases = 64
	maxBuilds = 4096
	// Each sample is set against this many known phases. Any other is found as something new, and then recognised.
	maxAlternatives = 6
)

// A Library holds known phases. Detectors on one goroutine may share it, and it can be saved as JSON,
// so that an id means the same in all of them and after a restart. The zero value is empty.
type Library struct {
	phases []*phase // in order of id
	index  index
	builds map[string]string // by object
	lastID int
	nextID func(last int) int // nil to count up by one
	visits int
}

// add makes a new phase. If the library is full it forgets one, by preference one that never
// returned, so that a program that seldom repeats does not push out what does.
func (l *Library) add() *phase {
	if len(l.phases) == maxPhases {
		worth := func(p *phase) int { return p.lastSeen + 4*maxPhases*min(p.seen-1, 4) }
		l.remove(slices.MinFunc(l.phases, func(a, b *phase) int { return cmp.Compare(worth(a), worth(b)) }))
	}
	if l.nextID != nil {
		l.lastID = l.nextID(l.lastID)
	} else {
		l.lastID++
	}
	p := &phase{id: l.lastID, description: description{hot: counts{}, revisions: 1 + labelRevisions}}
	l.phases = append(l.phases, p)
	return p
}

func (l *Library) remove(p *phase) {
	l.phases = slices.DeleteFunc(l.phases, func(other *phase) bool { return other == p })
}

// latestBeside returns the other phases that were visited last.
func (l *Library) latestBeside(p *phase) []*phase {
	others := slices.DeleteFunc(slices.Clone(l.phases), func(other *phase) bool { return other == p })
	slices.SortStableFunc(others, func(a, b *phase) int { return cmp.Compare(b.lastSeen, a.lastSeen) })
	return others[:min(len(others), maxAlternatives)]
}

// noteBuild learns which build of an object is running. A rebuild moves lines and branches about, so the phases that
// ran in the old one forget theirs, and are known by their functions and calls until they have learnt them again.
func (l *Library) noteBuild(object, build string) {
	old, known := l.builds[object]
	if build == "" || old == build || !known && len(l.builds) >= maxBuilds {
		return
	}
	if l.builds == nil {
		l.builds = map[string]string{}
	}
	if l.builds[object] = build; !known {
		return
	}
	for _, p := range l.phases {
		if slices.ContainsFunc(p.hot.top(), func(s Share) bool { return s.Object == object }) {
			l.forgetBuild(p)
		}
	}
}

func (l *Library) forgetBuild(p *phase) {
	for i := range p.model {
		if bucket := l.index.buckets[i]; lineTotal <= bucket && bucket < callBuckets {
			p.model[i] = 0
		}
	}
}
