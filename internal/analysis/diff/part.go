package diff

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"phased/internal/analysis/digest"
	"phased/internal/symbols/kernel"
	"phased/word"
	"phased/word/profile"
)

// idle is the phase of the time that is in no other.
const idle = 0

// A part is what one run did in some of its phases. Times are in seconds.
type part struct {
	phases  []int
	visits  int
	samples int64
	wall    float64
	cpu     float64
	queued  float64 // the part of wall that was lost in waiting for a CPU
	stacks  []stack
	waited  map[place]weight
}

// A pair holds a part of run A and one of run B.
type pair [2]*part

type stack struct {
	frames []int // innermost first, each function once
	path   int   // see [names.findPaths]
	cut    bool  // its outer frames are unknown
	weight
}

type place struct {
	kind     profile.WaitKind
	function string
}

// A weight is the time that some samples or looks stand for, and the variance that sampling gives it.
type weight struct{ time, variance float64 }

func weigh(w digest.Weight) weight {
	seconds := w.Time.Seconds()
	return weight{seconds, seconds * seconds / float64(max(1, w.Count))}
}

func (w weight) plus(other weight) weight {
	return weight{w.time + other.time, w.variance + other.variance}
}
func (w weight) times(k float64) weight { return weight{k * w.time, k * k * w.variance} }

// parts returns a part for each phase of one side, after one for its idle time.
func (n *names) parts(side int) []*part {
	parts := []*part{n.part(side, idle)}
	for _, id := range n.digests[side].Timeline.IDs() {
		parts = append(parts, n.part(side, id))
	}
	return parts
}

func (n *names) part(side, id int) *part {
	d := n.digests[side]
	tally, p := d.Tally(id), &part{phases: []int{id}, waited: map[place]weight{}}
	inKernel := n.addStacks(p, side, tally)
	if phase := d.Timeline.Phases[id]; phase != nil {
		p.visits, p.wall = phase.Visits, phase.Duration.Seconds()
	} else {
		p.visits, p.wall = idleTime(d.Timeline)
	}
	if !seesKernel(d) {
		inKernel.time = max(0, tally.CPU.Seconds()-p.cpu)
	}
	if inKernel.time > 0 {
		p.add(stack{frames: []int{n.number(word.Method{Function: kernel.Object, Object: kernel.Object})}, weight: inKernel})
	}
	p.scaleTo(max(tally.CPU, time.Nanosecond).Seconds())
	for _, s := range p.stacks {
		for _, f := range s.frames {
			n.seen[f][side] = true
		}
	}
	n.addWaits(p, d, tally)
	return p
}

// idleTime returns the number and the length of the stretches between visits.
func idleTime(t *digest.Timeline) (stretches int, seconds float64) {
	var last digest.Visit
	for _, v := range append(slices.Clip(t.Visits), digest.Visit{Start: t.Length}) {
		if v.Start > last.End {
			stretches, seconds = stretches+1, seconds+(v.Start-last.End).Seconds()
		}
		last = v
	}
	return stretches, seconds
}

func (p *part) add(s stack) { p.stacks, p.cpu = append(p.stacks, s), p.cpu+s.time }

// scaleTo makes the stacks add up to a CPU time.
func (p *part) scaleTo(cpu float64) {
	for i, s := range p.stacks {
		p.stacks[i].weight = s.times(cpu / p.cpu)
	}
	p.cpu = cpu
}

// offCPU returns the time in which the part neither ran nor waited for a CPU, as far as its totals show.
func (p *part) offCPU() float64 { return max(0, p.wall-p.queued-p.cpu) }

// addStacks adds a tally's samples, and returns those in the kernel whose stacks cannot be compared.
func (n *names) addStacks(p *part, side int, tally *digest.Tally) weight {
	d, rest := n.digests[side], tally.Kernel
	p.samples = rest.Count
	for _, at := range slices.Sorted(maps.Keys(tally.Samples)) {
		w := tally.Samples[at]
		if p.samples += w.Count; n.hasStacks {
			rest.Count, rest.Time = rest.Count+w.Count, rest.Time+w.Time
		} else {
			p.add(stack{frames: []int{n.cached(&d.Functions[at.Function()])}, weight: weigh(w)})
		}
	}
	if !n.hasStacks {
		return weigh(rest)
	}
	for _, s := range slices.SortedFunc(maps.Keys(tally.Stacks), func(a, b digest.Stack) int { return cmp.Compare(a.Chain, b.Chain) }) {
		indexes, w := d.FramesOf(s), tally.Stacks[s]
		if !n.hasKernel && inKernel(d.Frames[indexes[0]]) {
			continue
		}
		frames, cut := make([]int, 0, len(indexes)), false
		for _, index := range slices.Backward(indexes) {
			// Whether a stack could be finished says nothing about the program.
			if d.Frames[index].Function == digest.CutShort {
				cut = true
				continue
			}
			if f := n.cached(&d.Frames[index]); !slices.Contains(frames, f) {
				frames = append(frames, f)
			}
		}
		if slices.Reverse(frames); len(frames) > 0 {
			p.add(stack{frames: frames, cut: cut, weight: weigh(w)})
			rest.Count, rest.Time = rest.Count-w.Count, rest.Time-w.Time
		}
	}
	return weigh(rest)
}

func (n *names) addWaits(p *part, d *digest.Digest, tally *digest.Tally) {
	var runnable, blocked float64
	for s, w := range tally.Waits {
		// Looks are few, so they give the mean number of threads, and the phase gives the time.
		waited := weigh(w).times(p.wall / max(tally.Looks.Time, profile.Resolution).Seconds())
		if s.Kind == profile.OnCPU {
			runnable += waited.time
			continue
		}
		blocked += waited.time
		var frames []word.Method
		for _, index := range d.FramesOf(s) {
			if d.Frames[index].Function != digest.CutShort {
				frames = append(frames, n.functions[n.cached(&d.Frames[index])])
			}
		}
		if at := (place{s.Kind, profile.WaitingFunction(frames)}); n.hasWaits {
			p.waited[at] = p.waited[at].plus(waited)
		}
	}
	if runnable > 0 {
		p.queued = runnable / max(1, (p.cpu+runnable)/p.wall) // threads that queue together lose the time once
	}
	// That is a rough figure. Where one thread is busy, what is neither CPU time nor a wait is a better one.
	if rest := p.wall - p.cpu; tally.Looks.Count > 0 && rest > -edgeNoise && p.cpu+runnable > p.wall/4 && runnable < p.wall {
		p.queued = max(0, min(rest, max(p.queued, rest-blocked)))
	}
}

func sum(parts []*part) *part {
	all := &part{phases: []int{}, waited: map[place]weight{}}
	for _, p := range parts {
		all.phases, all.stacks = append(all.phases, p.phases...), append(all.stacks, p.stacks...)
		all.visits, all.samples = all.visits+p.visits, all.samples+p.samples
		all.wall, all.cpu, all.queued = all.wall+p.wall, all.cpu+p.cpu, all.queued+p.queued
		for at, w := range p.waited {
			all.waited[at] = all.waited[at].plus(w)
		}
	}
	slices.Sort(all.phases)
	return all
}

// perSecond turns a part's stacks into shares of its CPU time, and its waits into numbers of threads.
func (p *part) perSecond() *part {
	p.scaleTo(1)
	for at, w := range p.waited {
		p.waited[at] = w.times(1 / p.wall)
	}
	p.wall = 1
	return p
}

// inclusive returns the weight of the stacks that each function is on.
func inclusive(stacks []stack) map[int]weight {
	weights := map[int]weight{}
	for _, s := range stacks {
		for _, f := range s.frames {
			weights[f] = weights[f].plus(s.weight)
		}
	}
	return weights
}

func (p *part) side() Side {
	return Side{p.phases, p.visits, round(p.wall), round(p.cpu), round(p.queued)}
}
