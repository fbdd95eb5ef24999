package detector

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"
)

const (
	// A label is chosen again at this many of its phase's starts, as more phases are there to set it against.
	labelRevisions = 3

	// Frames that lead by this share of the best lead, or more, set a phase apart about equally.
	aboutEqual = 0.6
	// A lesser lead sets nothing apart, as when phases differ only in the directions of branches.
	leastLead = 0.01

	pathCallers = 3
	pathLength  = 8
)

// An origin says whose code a function is, in the order in which labels prefer it.
type origin uint8

const (
	inProgram origin = iota
	inLibrary
	inKernel
)

func (n name) origin() origin {
	switch {
	case n.Object == "[kernel]":
		return inKernel
	case n.Object == "[vdso]", n.Function == "_start", strings.Contains(n.Object, ".so"):
		return inLibrary
	}
	return inProgram
}

func (n name) isNameless() bool {
	return n.Function == n.Object || strings.HasPrefix(n.Function, n.Object+"+0x")
}

// closure matches the names that compilers make up for anonymous functions.
var closure = regexp.MustCompile(`\.func[\d.]+$|[{<$.]lambda|\{closure|<anonymous>|<genexpr>|comp>$|<module>$`)

// worthAsLabel discounts the names that say less to the program's author.
func (n name) worthAsLabel() float64 {
	switch {
	case n.isNameless():
		return 0.1
	case n.origin() == inKernel, closure.MatchString(n.Function):
		return 0.4
	}
	return 1
}

// A frameShare is how much of a phase a function is on the stack in.
type frameShare struct {
	*function
	share, lead float64
	depth       float64 // the mean number of frames under it
}

func (all Stacks) frameShares() (shares []frameShare) {
	index, lastStack := map[name]int{}, []int{}
	for n, s := range all {
		for depth, f := range s.frames {
			i, known := index[f.name]
			if !known {
				i, index[f.name] = len(shares), len(shares)
				shares, lastStack = append(shares, frameShare{function: f}), append(lastStack, -1)
			}
			if lastStack[i] != n {
				lastStack[i], shares[i].share, shares[i].depth = n, shares[i].share+1, shares[i].depth+float64(depth)
			}
		}
	}
	for i := range shares {
		shares[i].depth /= shares[i].share
		shares[i].share /= float64(len(all))
	}
	return shares
}

// label returns the frame whose share of the stacks most exceeds its share in the other phases. Of those
// that do so about equally, it takes the one that names the job.
func (all Stacks) label(own *phase, known []*phase) string {
	shares, best := all.frameShares(), 0.0
	for i := range shares {
		f := &shares[i]
		if elsewhere, ok := shareElsewhere(f.bucket, own, known); ok {
			lead := max(0, f.share-elsewhere-labelErrors*math.Sqrt(f.share*(1-f.share)/float64(len(all))))
			// A wrapper leads by as much as the job that it calls, but by a smaller part of its share.
			f.lead = lead * lead / f.share * f.worthAsLabel()
			best = max(best, f.lead)
		}
	}
	if best < leastLead {
		return labelAlone(shares)
	}
	shares = slices.DeleteFunc(shares, func(f frameShare) bool { return f.lead < aboutEqual*best })
	return slices.MinFunc(shares, func(a, b frameShare) int {
		return cmp.Or(before(!a.isNameless(), !b.isNameless()), cmp.Compare(a.origin(), b.origin()), cmp.Compare(b.depth, a.depth))
	}).Function
}

// shareElsewhere returns a frame's share of the other phases, if there are any. It lies halfway between
// the mean and the highest, since one brief phase may be a mixture of this one and another.
func shareElsewhere(bucket uint16, own *phase, known []*phase) (float64, bool) {
	var highest, count, total float32
	for _, p := range known {
		if s := &p.signature; p != own && s.stacks >= 1 {
			highest, count, total = max(highest, s.frames[bucket]/s.stacks), count+s.frames[bucket], total+s.stacks
		}
	}
	return float64(highest+count/max(1, total)) / 2, total > 0
}

// labelAlone returns the program's own innermost frame that is on most stacks.
func labelAlone(shares []frameShare) string {
	return slices.MinFunc(shares, func(a, b frameShare) int {
		return cmp.Or(cmp.Compare(min(b.share, 0.5), min(a.share, 0.5)), cmp.Compare(a.origin(), b.origin()),
			before(!a.isNameless(), !b.isNameless()), cmp.Compare(a.depth, b.depth))
	}).Function
}

// before orders what is true before what is false.
func before(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// path returns the commonest call path through a function, outermost first and shortened.
func (all Stacks) path(label string) []string {
	var through []pathCursor
	for _, s := range all {
		for at, f := range slices.Backward(s.frames) {
			if f.Function == label {
				through = append(through, pathCursor{s.frames, at})
				break
			}
		}
	}
	if through == nil {
		return nil
	}
	through = commonest(commonest(through, 1), -1)
	var callers, callees []string
	for at, f := range slices.Backward(through[0].frames) {
		switch {
		case f.isNameless() || at == through[0].at:
		case at < through[0].at:
			callees = append(callees, f.Function)
		case len(callers) > 0 || f.origin() == inProgram: // every thread starts in the C library
			callers = append(callers, f.Function)
		}
	}
	path := append(callers[max(0, len(callers)-pathCallers):], label)
	// The first callees say what the job is made of, and the last what it comes down to.
	if room := pathLength - len(path); len(callees) > room {
		callees = slices.Delete(callees, room/2, len(callees)-(room+1)/2)
	}
	return append(path, callees...)
}

// A pathCursor is the place of the label in a stack.
type pathCursor struct {
	frames []*function
	at     int
}

// commonest keeps the stacks that take the commonest way from the label, outwards or inwards.
func commonest(through []pathCursor, direction int) []pathCursor {
	for distance := direction; ; distance += direction {
		next := func(c pathCursor) (n name) {
			if at := c.at + distance; at >= 0 && at < len(c.frames) {
				n = c.frames[at].name
			}
			return n
		}
		counts, best := map[name]int{}, next(through[0])
		for _, c := range through {
			if counts[next(c)]++; counts[next(c)] > counts[best] {
				best = next(c)
			}
		}
		if through = slices.DeleteFunc(through, func(c pathCursor) bool { return next(c) != best }); best == (name{}) {
			return through
		}
	}
}

// describe returns a phase's stacks, with those of the points that begin a visit to it. It chooses the
// label again if that may still be done.
func (l *Library) describe(p *phase, first []point) Stacks {
	var fresh stackSample
	fresh.add(first)
	all := slices.Concat(p.stacks.kept, fresh.kept)
	if len(p.stacks.kept) == 0 { // so that it has stacks even if this visit is cut short
		p.stacks = fresh
	}
	// A profile without callers is labelled by the functions that its samples fell in, and only once.
	if p.revisions > 0 && all.share(func(s *stack) bool { return len(s.frames) > 1 && s.frames[len(s.frames)-1].origin() != inKernel }) > 0.1 {
		p.label = all.label(p, l.phases)
	}
	p.revisions = max(0, p.revisions-1)
	return all
}
