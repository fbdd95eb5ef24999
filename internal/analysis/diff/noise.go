package diff

import (
	"cmp"
	"math"
	"slices"
)

// docs/diff.md says what these find and miss, as BenchmarkDiff measures it.
const (
	// The CPU time of the same work differs between runs by up to these shares: set against the other groups, and alone.
	stepNoise, loneNoise = 0.06, 0.15
	// A group's noise is at least this many times the scatter of the other groups, up to what a shared core can cost.
	scatters, mostNoise = 3, 0.75
	// A factor that all groups have in common is put down to the machine, up to this.
	mostDrift = 1.3
	// A function's time moves by up to this factor against the rest of its group, since not all code slows alike.
	mixNoise = 1.5

	edgeNoise      = 0.04 // seconds, for each visit
	waitNoise      = 0.02 // of the time off the CPU
	queueNoise     = 0.5  // of the time lost in waiting for a CPU
	misplacedNoise = 0.2  // of the time that the runs have in different groups
	leastCPU       = 0.15 // seconds that a group needs to say how fast the machine was

	// Standard errors of sampling: to decide that a group has changed, and to name a cause once it has.
	verdictErrors, causeErrors = 4, 2.5
)

// A ratio is how a group's CPU time changed, as a logarithm.
type ratio struct{ log, cpu float64 }

func ratios(groups []*group, except *group) (all []ratio) {
	for _, g := range groups {
		if a, b := g.trimmed[0].cpu, g.trimmed[1].cpu; g != except && !g.isIdle() && min(a, b) >= leastCPU {
			all = append(all, ratio{math.Log(b / a), min(a, b)})
		}
	}
	return all
}

// median weighs the ratios by the roots of their times, so that one long step does not decide alone.
func median(all []ratio) float64 {
	slices.SortFunc(all, func(a, b ratio) int { return cmp.Compare(a.log, b.log) })
	rest := 0.0
	for _, r := range all {
		rest += math.Sqrt(r.cpu) / 2
	}
	for _, r := range all {
		if rest -= math.Sqrt(r.cpu); rest <= 0 {
			return r.log
		}
	}
	return 0
}

// drift returns the factor by which the CPU time of the typical group changed, if there are several.
func drift(groups []*group) float64 {
	const fewest = 3 // of two, either may be the odd one
	if all := ratios(groups, nil); len(all) >= fewest {
		return math.Exp(median(all))
	}
	return 1
}

// A band is the factors by which a group's CPU time may change while the program does not.
type band struct{ low, usual, high float64 }

// bandOf judges the machine's speed by the other groups.
func bandOf(g *group, groups []*group) band {
	others, noise := ratios(groups, g), loneNoise
	usual := median(others)
	if len(others) > 1 {
		noise = max(stepNoise, scatters*scatter(others, usual))
	}
	for _, p := range g.whole { // Code that queues for a core also shares its caches, and runs slower.
		noise = max(noise, p.queued/max(p.cpu, leastCPU))
	}
	noise = min(noise, mostNoise)
	factor := min(max(math.Exp(usual), 1/mostDrift), mostDrift)
	return band{min(1, factor) / (1 + noise), factor, max(1, factor) * (1 + noise)}
}

// scatter returns how far the ratios lie from the usual one. It takes the distance after the median, since the median
// of a few is too often near zero by chance.
func scatter(all []ratio, usual float64) float64 {
	var distances []float64
	for _, r := range all {
		distances = append(distances, math.Abs(r.log-usual))
	}
	slices.Sort(distances)
	return distances[min(len(all)/2+1, len(all)-1)]
}

// crowding returns the most time that another busy group lost in waiting for a CPU, for each second on one. Without
// waits, all its time off the CPU may be that.
func (n *names) crowding(g *group, groups []*group) (most float64) {
	for _, other := range groups {
		for _, p := range other.whole {
			if lost := p.queued; other != g && !other.isIdle() && p.cpu >= leastCPU {
				if !n.hasWaits {
					lost += p.offCPU()
				}
				most = max(most, lost/p.cpu)
			}
		}
	}
	return most
}

// A span is the changes, in seconds, that are within noise.
type span struct{ low, high float64 }

// span returns the noise of a time that depends on the machine's speed, with a margin on both sides.
func (b band) span(time, margin float64) span {
	return span{time*(b.low-1) - margin, time*(b.high-1) + margin}
}

// beyond returns 1 for a change above the span, -1 for one below it, and otherwise 0.
func (s span) beyond(change float64) int {
	return cmp.Compare(change, min(max(change, s.low), s.high))
}

// judge gives a group its verdict and its causes. Three things can show a change: its time, less what was lost in
// waiting for a CPU; its CPU time; and its mix of functions, which does not depend on the machine's speed.
func (n *names) judge(g *group, groups []*group) Group {
	a, b := g.trimmed[0], g.trimmed[1]
	result := Group{Label: n.label(g), Verdict: Same, A: g.whole[0].side(), B: g.whole[1].side(), Causes: Causes{[]Frame{}, []Wait{}}}
	result.Change = round(result.B.Seconds - result.A.Seconds)

	speed, edges := bandOf(g, groups), edgeNoise*math.Sqrt(float64(max(1, a.visits, b.visits)))
	misplaced := misplacedNoise * (g.whole[0].cpu - a.cpu + g.whole[1].cpu - b.cpu)
	running, netA, netB := min(a.cpu, a.wall-a.queued), a.wall-a.queued, b.wall-b.queued
	// The time lost in waiting for a CPU is known exactly only if CPU time is all the rest.
	offCPU := waitNoise*a.offCPU() + min(math.Abs(netA-a.cpu)+math.Abs(netB-b.cpu), queueNoise*(a.queued+b.queued+running*n.crowding(g, groups)))
	timeNoise, timeChange, cpuChange := speed.span(running, edges+misplaced+offCPU), netB-netA, b.cpu-a.cpu
	inTime, inCPU := timeNoise.beyond(timeChange), speed.span(a.cpu, g.cpuMargin(edges)+misplaced).beyond(cpuChange)
	inMix := n.mixChange(g.trimmed, edges, 2*misplaced)
	// A wait does not depend on the machine's speed.
	if waited := b.offCPU() - a.offCPU(); inTime == 0 && math.Abs(waited) > edges+offCPU && waited*timeChange > 0 {
		inTime = cmp.Compare(waited, 0)
	}

	if set := result.Change - timeChange; result.Change >= 0 {
		result.Noise = round(timeNoise.high + max(0, set))
	} else {
		result.Noise = round(-timeNoise.low + max(0, -set))
	}
	// More work makes the group longer, unless more threads share it.
	work, direction := cpuChange-a.cpu*(speed.usual-1), inTime
	cores := max(1, a.cpu/max(running, edges))
	if direction == 0 && (inCPU != 0 || math.Abs(work) >= inMix/2) && timeChange/work >= 0.25/cores {
		direction = cmp.Compare(work, 0)
	}
	if float64(direction)*result.Change < 0 { // The wait for a CPU outweighs it.
		direction = 0
	}
	switch {
	case inTime == 0 && inCPU == 0 && inMix == 0:
		return result
	case len(a.phases) == 0:
		result.Verdict = Came
	case len(b.phases) == 0:
		result.Verdict = Went
	default:
		result.Verdict = [...]Verdict{Shrank, Changed, Grew}[1+direction]
	}

	const leastPart = 0.1 // of the change, for a cause to be named
	least := max(edges/2, leastPart*max(math.Abs(timeChange), inMix))
	if inCPU != 0 || inMix > 0 || math.Abs(work) >= math.Abs(timeChange)/2 {
		result.Frames = n.frames(g.trimmed, speed.usual, least, mostInGroup)
	}
	if inTime != 0 {
		result.Waits = g.whole.waits(least, mostInGroup, func(at place) bool { return !isBystander(at, g, groups) })
	}
	// Time off the CPU that no wait accounts for was spent queueing for one, between the looks.
	explained := len(result.Frames)+len(result.Waits) > 0 || g.isIdle() && len(g.whole.waits(least, 1, nil)) > 0
	if n.hasWaits && inCPU == 0 && inMix == 0 && !explained {
		result.Verdict, result.Noise = Same, max(result.Noise, math.Abs(result.Change))
	}
	return result
}

// cpuMargin returns how far sampling may move a group's CPU time: a sample at each end of each visit, and the edges
// themselves if there is no telling where their samples belong.
func (g *group) cpuMargin(edges float64) float64 {
	a, b := g.whole[0], g.whole[1]
	if len(a.phases) == 0 || len(b.phases) == 0 || g.isIdle() {
		return 2 * edges
	}
	period := max(a.cpu/float64(max(1, a.samples)), b.cpu/float64(max(1, b.samples)))
	return edges/4 + 2*period*math.Sqrt(float64(max(a.visits, b.visits)))
}

// mixChange returns the most seconds by which a function's time has moved against the rest of the pair's, beyond noise.
func (n *names) mixChange(p pair, edges, misplaced float64) (most float64) {
	if p[0].cpu <= 0 || p[1].cpu <= 0 {
		return 0
	}
	weights := [2]map[int]weight{inclusive(p[0].stacks), inclusive(p[1].stacks)}
	var spread float64 // the variance of a difference of shares, over share × (1 - share)
	var cut [2]float64 // the share of stacks that may lack any function
	for i, side := range p {
		for _, s := range side.stacks {
			if spread += s.variance / (side.cpu * side.cpu); s.cut {
				cut[i] += s.time / side.cpu
			}
		}
	}
	for _, side := range weights {
		for f := range side {
			a, b := weights[0][f].time/p[0].cpu, weights[1][f].time/p[1].cpu
			low, high, least := min(a+cut[0], b+cut[1]), max(a, b), edges/2
			if n.isShared(f) { // It may be the work of the phases before and after.
				least = 2*edges + misplaced
			}
			allowed, mean := low*mixNoise/(1+low*(mixNoise-1)), (a+b)/2
			if seconds := (high - low) * min(p[0].cpu, p[1].cpu); seconds >= least && high-allowed > verdictErrors*math.Sqrt(spread*mean*max(0, 1-mean)) {
				most = max(most, seconds)
			}
		}
	}
	return most
}
