package detector

import "slices"

const (
	// A label is chosen again at this many of its phase's starts, as more phases are there to set it against.
	labelRevisions = 3
	// A description takes no more than this many samples, and then stays as it is.
	describedBy = 8000
)

// A description is what events say of a phase.
type description struct {
	label     string
	revisions int // how many more times the label may be chosen
	hot       counts
	stacks    [waits + 1]stackSample // running and waiting
	described int
}

// take adds points that have proved to be of the phase.
func (d *description) take(points []point) {
	if d.described < describedBy {
		d.described += len(points)
		d.hot.add(points)
		for k := range d.stacks {
			d.stacks[k].add(points, kind(k))
		}
	}
}

func (d description) with(points []point) description {
	hot := counts{}
	hot.merge(d.hot)
	d.hot = hot
	for k := range d.stacks {
		d.stacks[k].kept = slices.Clone(d.stacks[k].kept)
	}
	d.take(points)
	return d
}

// describe fills in a change from its phase, and from the points that begin the visit.
func (l *Library) describe(c *Change, p *phase, first []point) {
	d := p.with(first)
	if p.described == 0 { // so that other instances can describe it too
		p.description = d.with(nil)
	}
	running := d.stacks[calls].kept
	hasCallers := running.share(func(s *stack) bool { return len(s.frames) > 1 && s.frames[len(s.frames)-1].origin != inKernel }) > 0.1
	if p.revisions > 0 && (hasCallers || len(d.hot) == 0) {
		p.label = l.labelByStacks(p, &d)
	} else if p.label == "" {
		p.label = l.labelByFunctions(p, d.hot)
	}
	p.revisions = max(0, p.revisions-1)
	c.Label, c.Stacks, c.Threads, c.Top = p.label, running, running.busiestThreads(), d.hot.top()
	if c.Path = running.path(p.label); c.Path == nil {
		c.Path = d.stacks[waits].kept.path(p.label)
	}
	if len(c.Top) == 0 {
		c.Top = slices.Concat(running, d.stacks[waits].kept).entries().top()
	}
}
