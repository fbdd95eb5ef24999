package diff

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
)

const (
	// Phases whose calls have a lower cosine than this do different work.
	leastLikeness = 0.25
	// Two groups become one if the runs disagree on which of them holds this share of either.
	mostMisplaced = 0.2
	// A function on this share of a phase's stacks is what the phase does.
	mostOfPhase = 0.8
	// Calls with less than this share of the two runs have too few samples to be followed further.
	rarePath = 0.02
	// This breaks the tie between a step and a new one that calls the same code.
	newStepPenalty = 1.2
)

// A group holds the phases of both runs that do the same work.
type group struct {
	members [2][]*part
	whole   pair
	// trimmed lacks the time that one run has in this group and the other in another, as happens where phases meet.
	trimmed pair
}

// match groups the phases. Each joins the one of the other run that is most like it, so a step that one run splits
// is still one group. Then groups are joined where the runs have cut the same work at different points.
func (n *names) match(phases [2][]*part) []*group {
	n.findPaths(phases)
	sets := partition{}
	sets.join(phases[0][idle], phases[1][idle])
	if len(phases[0]) == 2 && len(phases[1]) == 2 { // One phase each, and the programs are related.
		sets.join(phases[0][1], phases[1][1])
	}
	best := n.likest([2][]*part{phases[0][1:], phases[1][1:]})
	for p, like := range best {
		if !n.isNovel(p, best[like]) {
			sets.join(p, like)
		}
	}
	for {
		groups, joined := sets.groups(phases), false
		for two, time := range trim(groups) {
			if two[0].dependsOn(time) || two[1].dependsOn(time) {
				sets.join(two[0].any(), two[1].any())
				joined = true
			}
		}
		for _, g := range groups {
			for _, other := range groups {
				if g != other && n.waitMoved(g, other, groups) {
					sets.join(g.any(), other.any())
					joined = true
				}
			}
		}
		if !joined {
			return groups
		}
	}
}

// waitMoved reports whether run A has a wait in one group that run B has in the other. The detector takes a short
// wait for a part of the phase before or after it, and a longer one for idle time.
func (n *names) waitMoved(from, to *group, groups []*group) bool {
	moved := min(from.whole[0].offCPU()-from.whole[1].offCPU(), to.whole[1].offCPU()-to.whole[0].offCPU())
	if moved < 2*edgeNoise {
		return false
	}
	if !n.hasWaits {
		return (from.isIdle() || to.isIdle()) && moved >= mostMisplaced*min(from.whole[0].wall, to.whole[1].wall)
	}
	for at, w := range from.whole[0].waited {
		lost, gained := w.time-from.whole[1].waited[at].time, to.whole[1].waited[at].time-to.whole[0].waited[at].time
		if min(lost, gained) >= moved/2 && (!isBystander(at, from, groups) || !isBystander(at, to, groups)) {
			return true
		}
	}
	return false
}

// sharedFrames returns a stack's functions, outermost first, without those that only one run has: a wrapper that
// was added, renamed or inlined makes no other step. One such function stays if the stack ends in it.
func (n *names) sharedFrames(s stack) []int {
	const none = -1
	frames, last := make([]int, 0, len(s.frames)), none
	for _, f := range slices.Backward(s.frames) {
		if n.isShared(f) {
			frames, last = append(frames, f), none
		} else if last == none {
			last = f
		}
	}
	if last != none {
		frames = append(frames, last)
	}
	return frames
}

type call struct{ caller, callee int }

// calls returns the share of a part's CPU time in which each call is on the stack.
func (n *names) calls(p *part) map[call]float64 {
	shares := map[call]float64{}
	for _, s := range p.stacks {
		caller := -1
		for _, f := range n.sharedFrames(s) {
			shares[call{caller, f}] += s.time / p.cpu
			caller = f
		}
	}
	return shares
}

// likest returns the phase of the other run that each is most like, if any is.
func (n *names) likest(phases [2][]*part) map[*part]*part {
	const leastWorth = 0.05 // of a call that is on every stack, which is all that a run of one phase may have
	inA, inB, vectors := n.calls(sum(phases[0])), n.calls(sum(phases[1])), map[*part]map[call]float64{}
	for _, p := range slices.Concat(phases[:]...) {
		vector, squares := n.calls(p), 0.0
		for c := range vector {
			vector[c] *= max(leastWorth, 1-min(inA[c], inB[c]))
			squares += vector[c] * vector[c]
		}
		if n.unshared(p) != nil {
			squares *= newStepPenalty
		}
		for c := range vector {
			vector[c] /= math.Sqrt(squares)
		}
		vectors[p] = vector
	}
	best, likeness := map[*part]*part{}, map[*part]float64{}
	type entry struct {
		phase int
		value float64
	}
	holders := map[call][]entry{} // run B's phases that have each call, since most have few calls in common
	for i, b := range phases[1] {
		for c, y := range vectors[b] {
			holders[c] = append(holders[c], entry{i, y})
		}
	}
	for _, a := range phases[0] {
		cosines := make([]float64, len(phases[1]))
		for c, x := range vectors[a] {
			for _, held := range holders[c] {
				cosines[held.phase] += x * held.value
			}
		}
		for i, b := range phases[1] {
			cosine := round(cosines[i])
			for _, two := range []pair{{a, b}, {b, a}} {
				if cosine > max(leastLikeness, likeness[two[0]]) {
					best[two[0]], likeness[two[0]] = two[1], cosine
				}
			}
		}
	}
	return best
}

// unshared returns the functions that most of a phase runs under, and that the other run lacks.
func (n *names) unshared(p *part) (functions []int) {
	for f, w := range inclusive(p.stacks) {
		if !n.isShared(f) && w.time >= mostOfPhase*p.cpu {
			functions = append(functions, f)
		}
	}
	return functions
}

// isNovel reports whether a phase runs under a function that neither the other run nor its sibling has. It is then a
// step of its own, even if it calls the same library as the sibling.
func (n *names) isNovel(p, sibling *part) bool {
	beside := inclusive(sibling.stacks)
	return slices.ContainsFunc(n.unshared(p), func(f int) bool { return beside[f].time < (1-mostOfPhase)*sibling.cpu })
}

// findPaths gives each stack a number for its calls, from the outermost down to the first that is rare.
func (n *names) findPaths(phases [2][]*part) {
	nodes, times := map[call]int{}, []float64{0} // a tree of calls: each node by its parent and its function
	all := slices.Concat(phases[:]...)
	for _, p := range all {
		for _, s := range p.stacks {
			node := 0
			times[node] += s.time
			for _, f := range n.sharedFrames(s) {
				if nodes[call{node, f}] == 0 {
					nodes[call{node, f}], times = len(times), append(times, 0)
				}
				node = nodes[call{node, f}]
				times[node] += s.time
			}
		}
	}
	for _, p := range all {
		for i, s := range p.stacks {
			for _, f := range n.sharedFrames(s) {
				if path := &p.stacks[i].path; times[*path] >= rarePath*times[0] {
					*path = nodes[call{*path, f}]
				}
			}
		}
	}
}

// trim sets each group's trimmed parts. It returns the CPU time that each two groups hold of each other.
func trim(groups []*group) map[[2]*group]float64 {
	type inGroup struct {
		group *group
		path  int
	}
	times, holders := map[inGroup][2]float64{}, map[int][]*group{}
	for _, g := range groups {
		for side, p := range g.whole {
			for _, s := range p.stacks {
				t, known := times[inGroup{g, s.path}]
				if !known {
					holders[s.path] = append(holders[s.path], g)
				}
				t[side] += s.time
				times[inGroup{g, s.path}] = t
			}
		}
	}
	// A path's time is misplaced as far as one run has more of it in some groups, and the other in others.
	between, misplaced := map[[2]*group]float64{}, map[inGroup][2]float64{}
	for _, path := range slices.Sorted(maps.Keys(holders)) {
		surplus := func(g *group, side int) float64 {
			t := times[inGroup{g, path}]
			return max(0, t[side]-t[1-side])
		}
		var total [2]float64
		for _, g := range holders[path] {
			total[0], total[1] = total[0]+surplus(g, 0), total[1]+surplus(g, 1)
		}
		if min(total[0], total[1]) == 0 {
			continue
		}
		most := max(total[0], total[1])
		for _, g := range holders[path] {
			misplaced[inGroup{g, path}] = [2]float64{surplus(g, 0) * total[1] / most, surplus(g, 1) * total[0] / most}
			for _, other := range holders[path] {
				if time := surplus(g, 0) * surplus(other, 1) / most; time > 0 {
					between[[2]*group{g, other}] += time
				}
			}
		}
	}
	for _, g := range groups {
		for side, p := range g.whole {
			kept := *p
			kept.stacks, kept.cpu = nil, 0
			for _, s := range p.stacks {
				if time := misplaced[inGroup{g, s.path}][side]; time > 0 {
					s.time *= 1 - time/times[inGroup{g, s.path}][side]
				}
				kept.add(s)
			}
			if kept.cpu < p.cpu {
				kept.wall -= (p.cpu - kept.cpu) / max(1, p.cpu/p.wall)
			}
			g.trimmed[side] = &kept
		}
	}
	return between
}

func (g *group) any() *part { return slices.Concat(g.members[:]...)[0] }

func (g *group) isIdle() bool { return slices.Contains(g.whole[0].phases, idle) }

// dependsOn reports whether so much CPU time is a large part of the group. Idle time has only the odd sample.
func (g *group) dependsOn(time float64) bool {
	return !g.isIdle() && time >= mostMisplaced*max(g.whole[0].cpu, g.whole[1].cpu)
}

// label names a group by its longest phases, in the run that has more of them, or else the later.
func (n *names) label(g *group) string {
	side := 1
	if len(g.members[0]) > len(g.members[1]) {
		side = 0
	}
	var labels []string
	for i, p := range slices.SortedStableFunc(slices.Values(g.members[side]), func(a, b *part) int { return cmp.Compare(b.wall, a.wall) }) {
		label := "idle"
		if phase := n.digests[side].Timeline.Phases[p.phases[0]]; phase != nil {
			label = phase.Label
		}
		if i == 0 || p.wall >= mostMisplaced*g.whole[side].wall && !slices.Contains(labels, label) {
			labels = append(labels, label)
		}
	}
	return strings.Join(labels, ", ")
}

// A partition puts phases into sets. It holds the parent of each phase that does not head its set.
type partition map[*part]*part

func (s partition) head(p *part) *part {
	for s[p] != nil {
		p = s[p]
	}
	return p
}

func (s partition) join(a, b *part) {
	if a, b = s.head(a), s.head(b); a != b {
		s[a] = b
	}
}

func (s partition) groups(phases [2][]*part) (groups []*group) {
	byHead := map[*part]*group{}
	for side := range phases {
		for _, p := range phases[side] {
			g := byHead[s.head(p)]
			if g == nil {
				g = new(group)
				byHead[s.head(p)], groups = g, append(groups, g)
			}
			g.members[side] = append(g.members[side], p)
		}
	}
	for _, g := range groups {
		g.whole = pair{sum(g.members[0]), sum(g.members[1])}
	}
	return groups
}
