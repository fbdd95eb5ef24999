package diff

import (
	"cmp"
	"math"
	"slices"

	"phased/internal/analysis/digest"
)

const (
	mostInGroup, mostInPhases = 5, 10 // frames, and waits
	shownCallers              = 2
	// Frames that score this share of the best are on much the same stacks.
	aboutEqual = 0.9
)

// frames returns the functions that account for the difference between B and A times scale, while that is at least
// least. It takes the one whose time changed most for its size, sets that one's stacks aside, and looks again.
func (n *names) frames(p pair, scale, least float64, most int) []Frame {
	found, stacks := []Frame{}, [2][]stack{slices.Clone(p[0].stacks), slices.Clone(p[1].stacks)}
	all := [2]map[int]weight{inclusive(stacks[0]), inclusive(stacks[1])}
	for len(found) < most {
		weights := [2]map[int]weight{inclusive(stacks[0]), inclusive(stacks[1])}
		scores, sizes := map[int]float64{}, map[int]float64{}
		for _, side := range weights {
			for f := range side {
				a, b := weights[0][f].times(scale), weights[1][f]
				// What is left of a caller can shrink while the caller grows, and naming it would mislead.
				change, inAll := b.time-a.time, all[1][f].time-scale*all[0][f].time
				if math.Abs(change) >= least && inAll/change >= 0.5 && beyondSampling(a, b, p) {
					scores[f] = change / math.Sqrt(a.time+b.time)
					sizes[f] = round(math.Abs(scores[f]))
				}
			}
		}
		if len(scores) == 0 {
			break
		}
		best, side := digest.Largest(sizes, 1)[0], 0
		if scores[best] > 0 {
			side = 1
		}
		path := commonestPath(stacks[side], best)
		equals := slices.DeleteFunc(slices.Clone(path), func(f int) bool { return scores[f]/scores[best] < aboutEqual })
		// The outermost frame names work that came or went, and the innermost says where old work has changed.
		if fresh := slices.DeleteFunc(slices.Clone(equals), func(f int) bool {
			return n.isShared(f) && (p[1-side].stacks == nil || all[1-side][f].time > (1-aboutEqual)*all[side][f].time)
		}); len(fresh) > 0 {
			slices.Reverse(fresh)
			equals = fresh
		}
		chosen := n.likeliest(equals)
		m := n.functions[chosen]
		found = append(found, Frame{m.Function, m.Object, n.callers(path, chosen), round(weights[0][chosen].time), round(weights[1][chosen].time)})
		for side := range stacks {
			stacks[side] = slices.DeleteFunc(stacks[side], func(s stack) bool { return slices.Contains(s.frames, chosen) })
		}
	}
	slices.SortStableFunc(found, func(x, y Frame) int { return cmp.Compare(math.Abs(y.B-y.A), math.Abs(x.B-x.A)) })
	return found
}

// beyondSampling reports whether two weights of a function differ by more than chance. A function that is on every
// stack is measured exactly.
func beyondSampling(a, b weight, p pair) bool {
	share := (a.time + b.time) / (p[0].cpu + p[1].cpu)
	return math.Abs(b.time-a.time) >= causeErrors*math.Sqrt((a.variance+b.variance)*max(0, 1-share))
}

// commonestPath returns the heaviest stack through a function.
func commonestPath(stacks []stack, function int) []int {
	var heaviest stack
	for _, s := range stacks {
		if s.time >= heaviest.time && slices.Contains(s.frames, function) {
			heaviest = s
		}
	}
	return heaviest.frames
}

// callers returns a function's nearest callers on a path, outermost first. Those of the program's own functions leave
// out the runtime that starts the program.
func (n *names) callers(path []int, function int) []string {
	callers := []string{}
	for _, f := range path[slices.Index(path, function)+1:] {
		if len(callers) < shownCallers && !n.functions[f].IsNameless() && n.likeliest([]int{f, function}) == f {
			callers = append(callers, n.functions[f].Function)
		}
	}
	slices.Reverse(callers)
	return callers
}

// waits returns the places whose time changed by least or more, of those that keep accepts if it is given.
func (p pair) waits(least float64, most int, keep func(place) bool) []Wait {
	found := []Wait{}
	for at := range sum(p[:]).waited {
		if a, b := p[0].waited[at], p[1].waited[at]; math.Abs(b.time-a.time) >= least && (keep == nil || keep(at)) {
			found = append(found, Wait{string(at.kind), at.function, round(a.time), round(b.time)})
		}
	}
	slices.SortFunc(found, func(x, y Wait) int {
		return cmp.Or(cmp.Compare(math.Abs(y.B-y.A), math.Abs(x.B-x.A)), cmp.Compare(x.Kind, y.Kind), cmp.Compare(x.Function, y.Function))
	})
	return found[:min(len(found), most)]
}

// isBystander reports whether a place only holds threads that wait for as long as the group happens to last, like a
// pool with nothing to do. As many wait there in both runs, and they wait there in the other groups too.
func isBystander(at place, g *group, groups []*group) bool {
	threads := func(p *part) weight { return p.waited[at].times(1 / max(p.wall, math.SmallestNonzeroFloat32)) }
	a, b := threads(g.whole[0]), threads(g.whole[1])
	if min(g.whole[0].wall, g.whole[1].wall) > 0 && math.Abs(b.time-a.time) > causeErrors*math.Sqrt(a.variance+b.variance) {
		return false
	}
	var others []*part
	for _, other := range groups {
		if other != g {
			others = append(others, other.whole[:]...)
		}
	}
	return threads(sum(others)).time >= max(a.time, b.time)/2
}
