package detector

import (
	"cmp"
	"math"
	"regexp"
	"slices"
)

const (
	// Frames that lead by this share of the best lead, or more, set a phase apart about equally.
	aboutEqual = 0.6
	// A lesser lead sets nothing apart, as when phases differ only in the directions of branches.
	leastLead = 0.002

	// A thread that waits may have nothing to do with the work.
	waitingWorth = 0.3

	pathCallers = 3
	pathLength  = 8
)

// closure matches the names that compilers make up for anonymous functions.
var closure = regexp.MustCompile(`\.func[\d.]+$|[{<$.]lambda|\{closure|<anonymous>|<genexpr>|comp>$|<module>$`)

// worthAsLabel discounts the names that say less to the program's author.
func (n *function) worthAsLabel() float64 {
	switch {
	case n.worth != 0:
	case n.isNameless():
		n.worth = 0.02
	case n.origin == inKernel, closure.MatchString(n.Function):
		n.worth = 0.4
	default:
		n.worth = 1
	}
	return n.worth
}

// A frameShare is how much of a phase a function is on the stack in.
type frameShare struct {
	*function
	share, lead float64
	depth       float64 // the mean number of frames under it
}

func (all Stacks) frameShares() (shares []frameShare) {
	index, lastStack := map[uint64]int{}, []int{}
	for n, s := range all {
		for depth, f := range s.frames {
			if s.omits(depth) {
				continue
			}
			i, known := index[f.hash]
			if !known {
				i, index[f.hash] = len(shares), len(shares)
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

// labelByStacks returns the frame whose share of the running stacks, or of the waiting ones, most exceeds its share
// in the other phases. Of those that do so about equally, it takes the one that names the job.
func (l *Library) labelByStacks(own *phase, d *description) string {
	var shares []frameShare
	best := 0.0
	for k, weight := range [...]float64{calls: 1, waits: waitingWorth} {
		all := d.stacks[k].kept
		for _, f := range all.frameShares() {
			if elsewhere, ok := l.shareElsewhere(f.function, kind(k), own); ok {
				lead := max(0, f.share-elsewhere-labelErrors*math.Sqrt(f.share*(1-f.share)/float64(len(all))))
				// A wrapper leads by as much as the job that it calls, but by a smaller part of its share.
				part := lead / f.share
				f.lead = weight * lead * part * part * f.worthAsLabel()
				if slices.ContainsFunc(l.phases, func(p *phase) bool { return p != own && p.revisions == 0 && p.label == f.Function }) {
					f.lead /= 2 // it is taken
				}
			}
			shares, best = append(shares, f), max(best, f.lead)
		}
	}
	if best < leastLead {
		return labelAlone(d.stacks[calls].kept.frameShares())
	}
	// A stripped program exports its framework and not its jobs. So where a nameless function of its own sets the
	// phase apart, what that calls says more than what calls it.
	job := math.Inf(1)
	for _, f := range shares {
		if f.isNameless() && f.origin == inProgram && f.lead/f.worthAsLabel() >= aboutEqual*best {
			job = min(job, f.depth)
		}
	}
	shares = slices.DeleteFunc(shares, func(f frameShare) bool { return f.lead < aboutEqual*best })
	return slices.MinFunc(shares, func(a, b frameShare) int {
		return cmp.Or(before(!a.isNameless(), !b.isNameless()), before(a.depth < job, b.depth < job),
			cmp.Compare(a.origin, b.origin), cmp.Compare(b.depth, a.depth))
	}).Function
}

// shareElsewhere returns a frame's share of the other phases, if there are any. It lies halfway between
// the mean and the highest, since one brief phase may be a mixture of this one and another.
func (l *Library) shareElsewhere(f *function, k kind, own *phase) (float64, bool) {
	var highest, count, total float32
	in := l.index.feature(stackBucket+uint16(k), callerBucket(f, k))
	for _, p := range l.phases {
		if stacks := p.model.at(in.context); p != own && stacks >= 1 {
			with := min(stacks, p.model.at(in.outcome))
			highest, count, total = max(highest, with/stacks), count+with, total+stacks
		}
	}
	return float64(highest+count/max(1, total)) / 2, total > 0
}

// labelAlone returns the program's own innermost frame that is on most stacks.
func labelAlone(shares []frameShare) string {
	return slices.MinFunc(shares, func(a, b frameShare) int {
		return cmp.Or(cmp.Compare(min(b.share, 0.5), min(a.share, 0.5)), cmp.Compare(a.origin, b.origin),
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
				through = append(through, pathCursor{s, at})
				break
			}
		}
	}
	if through == nil {
		return nil
	}
	through, _ = commonest(through, 1)
	through, depth := commonest(through, -1)
	var callers, callees []string
	for at, f := range slices.Backward(through[0].frames) {
		switch {
		case f.isNameless() || at == through[0].at || through[0].omits(at) || at < through[0].at-depth:
		case at < through[0].at:
			callees = append(callees, f.Function)
		case len(callers) > 0 || f.origin <= inProgram: // every thread starts in the C library
			callers = append(callers, f.Function)
		}
	}
	path := slices.Concat(callers[max(0, len(callers)-pathCallers):], []string{label})
	// The first callees say what the job is made of, and the last what it comes down to.
	if room := pathLength - len(path); len(callees) > room {
		callees = slices.Delete(callees, room/2, len(callees)-(room+1)/2)
	}
	return append(path, callees...)
}

// A pathCursor is the place of the label in a stack.
type pathCursor struct {
	*stack
	at int
}

// commonest keeps the stacks that take the commonest way from the label, outwards or inwards. It also
// returns for how many frames that way is still a common one.
func commonest(through []pathCursor, direction int) (_ []pathCursor, common int) {
	for all, distance := len(through), direction; ; distance += direction {
		next := func(c pathCursor) (hash uint64) {
			if at := c.at + distance; at >= 0 && at < len(c.frames) {
				hash = c.frames[at].hash
			}
			return hash
		}
		counts, best := map[uint64]int{}, next(through[0])
		for _, c := range through {
			if counts[next(c)]++; counts[next(c)] > counts[best] {
				best = next(c)
			}
		}
		if through = slices.DeleteFunc(through, func(c pathCursor) bool { return next(c) != best }); best == 0 {
			return through, common
		}
		if 5*len(through) >= all {
			common++
		}
	}
}
