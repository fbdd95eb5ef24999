package explain

import (
	"cmp"
	"slices"
	"time"

	"phased/event"
	"phased/internal/analysis/digest"
	"phased/word/profile"
)

// A Call is a node of a call tree. A tree is a list in which each call is followed by its callees, the largest
// first. It is not nested, since parsers of JSON limit the depth.
type Call struct {
	Depth    int     `json:"depth"` // 0 for an outermost frame
	Function string  `json:"function"`
	Object   string  `json:"object"`
	Line     string  `json:"line,omitempty"` // where a script's function starts
	Total    float64 `json:"total"`          // the share of the phase's stacks that pass through here
	Own      float64 `json:"own"`            // the share that end here
}

const (
	leastCall      = 0.001
	busiestThreads = 8
)

// A weighedStack is the part of a stack that is still to be placed in the tree, innermost frame first.
type weighedStack struct {
	frames []int
	time   time.Duration
}

type frameName struct{ function, object, line string }

func (x Explainer) nameOf(frame int) frameName {
	m := &x.Frames[frame]
	return frameName{m.Function, m.Object, scriptLine(*m)}
}

// namesakes returns, for each frame, the first that has its name.
func (x Explainer) namesakes() []int {
	firsts, byName := make([]int, len(x.Frames)), make(map[frameName]int, len(x.Frames))
	for frame := range slices.Backward(firsts) {
		byName[x.nameOf(frame)] = frame
	}
	for frame := range firsts {
		firsts[frame] = byName[x.nameOf(frame)]
	}
	return firsts
}

func (x Explainer) calls(tally *digest.Tally, namesakes []int) (tree []Call) {
	all := make([]weighedStack, 0, len(tally.Stacks))
	for stack, weight := range tally.Stacks {
		frames := x.FramesOf(stack)
		for i, frame := range frames {
			frames[i] = namesakes[frame]
		}
		all = append(all, weighedStack{slices.Compact(frames), weight.Time}) // without a function's calls to itself
	}
	whole := float64(timeOf(all))
	var grow func(stacks []weighedStack, depth int)
	grow = func(stacks []weighedStack, depth int) {
		groups := slices.DeleteFunc(byOutermost(stacks), func(g callee) bool { return float64(g.time) < leastCall*whole })
		slices.SortFunc(groups, func(a, b callee) int {
			m, n := x.nameOf(a.frame), x.nameOf(b.frame)
			return cmp.Or(cmp.Compare(b.time, a.time), cmp.Compare(m.function, n.function), cmp.Compare(m.object, n.object), cmp.Compare(m.line, n.line))
		})
		for _, g := range groups {
			name, total := x.nameOf(g.frame), float64(g.time)
			deeper := slices.DeleteFunc(g.stacks, func(s weighedStack) bool { return len(s.frames) == 0 })
			tree = append(tree, Call{depth, name.function, name.object, name.line, round(total / whole), round((total - float64(timeOf(deeper))) / whole)})
			grow(deeper, depth+1)
		}
	}
	grow(all, 0)
	return tree
}

// A callee is a frame, and what lies under it.
type callee struct {
	frame  int
	stacks []weighedStack
	time   time.Duration
}

// byOutermost groups stacks, in place, by their outermost frame, and takes that off them.
func byOutermost(stacks []weighedStack) (groups []callee) {
	outermost := func(s weighedStack) int { return s.frames[len(s.frames)-1] }
	slices.SortFunc(stacks, func(a, b weighedStack) int { return outermost(a) - outermost(b) })
	for len(stacks) > 0 {
		frame, count := outermost(stacks[0]), 0
		for ; count < len(stacks) && outermost(stacks[count]) == frame; count++ {
			stacks[count].frames = stacks[count].frames[:len(stacks[count].frames)-1]
		}
		groups, stacks = append(groups, callee{frame, stacks[:count], timeOf(stacks[:count])}), stacks[count:]
	}
	return groups
}

func timeOf(stacks []weighedStack) (sum time.Duration) {
	for _, s := range stacks {
		sum += s.time
	}
	return sum
}

// Threads returns the busiest threads.
func Threads(tally *digest.Tally) (busiest []event.Thread) {
	times := map[profile.Thread]time.Duration{}
	for stack, weight := range tally.Stacks {
		times[stack.Thread] += weight.Time
	}
	for _, t := range profile.BusiestThreads(times, busiestThreads) {
		if t.Share >= leastShare {
			busiest = append(busiest, event.Thread{Name: t.Name, Process: t.Process, Share: round(t.Share)})
		}
	}
	return busiest
}
