package explain

import (
	"cmp"
	"maps"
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

func (x Explainer) calls(tally *digest.Tally) (tree []Call) {
	var all []weighedStack
	for stack, weight := range tally.Stacks {
		all = append(all, weighedStack{x.FramesOf(stack), weight.Time})
	}
	names := make([]frameName, len(x.Frames))
	for i, frame := range x.Frames {
		names[i] = frameName{frame.Function, frame.Object, scriptLine(frame)}
	}
	whole := float64(timeOf(all))
	var grow func(stacks []weighedStack, depth int)
	grow = func(stacks []weighedStack, depth int) {
		groups, times := byOutermost(stacks, names), map[frameName]time.Duration{}
		for name, group := range groups {
			times[name] = timeOf(group)
		}
		for _, name := range slices.SortedFunc(maps.Keys(groups), func(a, b frameName) int {
			return cmp.Or(cmp.Compare(times[b], times[a]), cmp.Compare(a.function, b.function), cmp.Compare(a.object, b.object), cmp.Compare(a.line, b.line))
		}) {
			total := float64(times[name])
			if total < leastCall*whole {
				break
			}
			deeper := slices.DeleteFunc(groups[name], func(s weighedStack) bool { return len(s.frames) == 0 })
			tree = append(tree, Call{depth, name.function, name.object, name.line, round(total / whole), round((total - float64(timeOf(deeper))) / whole)})
			delete(groups, name)
			grow(deeper, depth+1)
		}
	}
	grow(all, 0)
	return tree
}

// byOutermost groups stacks by their outermost function, and takes it off them, with its calls to itself.
func byOutermost(stacks []weighedStack, names []frameName) map[frameName][]weighedStack {
	outermost := func(s weighedStack) frameName { return names[s.frames[len(s.frames)-1]] }
	groups := map[frameName][]weighedStack{}
	for _, s := range stacks {
		name := outermost(s)
		for len(s.frames) > 0 && outermost(s) == name {
			s.frames = s.frames[:len(s.frames)-1]
		}
		groups[name] = append(groups[name], s)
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
