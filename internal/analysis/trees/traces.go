package trees

import (
	"cmp"
	"slices"

	"phased/word"
)

// A sideExit is where a trace may start.
type sideExit struct {
	parent int
	step   *Step // the guard that goes the other way; nil for the trunk
	to     node
	share  float64
}

// traces grows the trunk, and then a branch trace from each hot side exit that stays in the loop.
func (f *forest) traces(l *loop, anchor node) (traces []Trace) {
	for exits := []sideExit{{parent: -1, to: anchor, share: 1}}; len(exits) > 0 && len(traces) < maxTraces; {
		slices.SortStableFunc(exits, func(a, b sideExit) int { return cmp.Compare(b.share, a.share) })
		trace, more := f.follow(l, anchor, exits[0], len(traces))
		traces, exits = append(traces, trace), append(exits[1:], more...)
	}
	return traces
}

// follow goes the commonest way that stays in the loop, until it comes to an anchor.
func (f *forest) follow(l *loop, anchor node, start sideExit, index int) (trace Trace, exits []sideExit) {
	trace = Trace{Parent: start.parent, Share: start.share, Steps: []Step{}}
	at := start.to
	if start.step != nil {
		trace.Steps = append(trace.Steps, *start.step)
	}
	for i := 0; i < maxNodes && (i == 0 && start.step == nil || !slices.Contains(l.anchors, at)); i++ {
		ways := f.ways(l, at)
		if len(ways) == 0 {
			break
		}
		for _, other := range ways[1:] {
			if share := trace.Share * other.share; share >= hotExit {
				exits = append(exits, sideExit{index, &other.Step, other.to, share})
			}
		}
		if trace.Share, at = trace.Share*ways[0].share, ways[0].to; ways[0].Kind != "" {
			trace.Steps = append(trace.Steps, ways[0].Step)
		}
	}
	if at != anchor && slices.Contains(l.anchors, at) {
		trace.Link = f.ids[at]
	}
	return trace, exits
}

// A way leads on from a node, within a loop.
type way struct {
	Step
	to    node
	share float64 // of the times that control stays in the loop
}

// ways returns the commonest first. From an inner loop's anchor they are that loop's exits.
func (f *forest) ways(l *loop, at node) (ways []way) {
	edges, step := f.edges[at], Step{Offset: at.offset()}
	if i := slices.IndexFunc(l.inner, func(inner *loop) bool { return inner.nodes[at] }); i >= 0 {
		edges, step.Kind, step.Tree = f.exits(l.inner[i]), Call, f.ids[at]
	}
	seen, total := heaviestFirst(edges)
	seen = slices.DeleteFunc(seen, func(e edge) bool { return !l.nodes[e.to] })
	staying := int64(0)
	for _, e := range seen {
		staying += edges[e]
	}
	for _, e := range seen {
		w := way{step, e.to, float64(edges[e]) / float64(staying)}
		w.Bias, w.Exit = float64(edges[e])/float64(total), float64(total-staying)/float64(total)
		switch kind := f.kinds[at]; {
		case step.Kind == Call:
			w.Target = e.to.offset()
		case kind == word.TableJump:
			w.Kind, w.Target = Table, e.to.offset()
		case kind == word.Conditional && e.taken:
			w.Kind = Taken
		case kind == word.Conditional:
			w.Kind = NotTaken
		}
		ways = append(ways, w)
	}
	return ways
}
