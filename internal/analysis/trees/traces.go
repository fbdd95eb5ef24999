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

// follow takes the commonest choice at each node, until it comes to an anchor. The other hot choices
// become side exits.
func (f *forest) follow(l *loop, anchor node, start sideExit, index int) (trace Trace, exits []sideExit) {
	trace = Trace{Parent: start.parent, Share: start.share, Steps: []Step{}}
	at := start.to
	if start.step != nil {
		trace.Steps = append(trace.Steps, *start.step)
	}
	for i := 0; i < maxNodes && (i == 0 && start.step == nil || !slices.Contains(l.anchors, at)); i++ {
		choices := f.choices(l, at)
		if len(choices) == 0 {
			break
		}
		for _, other := range choices[1:] {
			if share := trace.Share * other.share; share >= hotExit {
				exits = append(exits, sideExit{index, &other.Step, other.to, share})
			}
		}
		if trace.Share, at = trace.Share*choices[0].share, choices[0].to; choices[0].Kind != "" {
			trace.Steps = append(trace.Steps, choices[0].Step)
		}
	}
	if at != anchor && slices.Contains(l.anchors, at) {
		trace.Link = f.ids[at]
	}
	return trace, exits
}

// A choice is an edge from a node that stays within a loop.
type choice struct {
	Step
	to    node
	share float64 // of the times that control stays in the loop
}

// choices returns a node's choices, the commonest first. Those of an inner loop's anchor are that loop's exits.
func (f *forest) choices(l *loop, at node) (choices []choice) {
	edges, step := f.edges[at], Step{Offset: at.offset()}
	if i := slices.IndexFunc(l.inner, func(inner *loop) bool { return inner.nodes[at] }); i >= 0 {
		edges, step.Kind, step.Tree = f.exits(l.inner[i]), Call, f.ids[at]
	}
	seen, total := heaviestFirst(edges)
	seen = slices.DeleteFunc(seen, func(e edge) bool { return !l.nodes[e.to] })
	staying := int64(0)
	for _, e := range seen {
		staying += e.count
	}
	for _, e := range seen {
		c := choice{step, e.to, float64(e.count) / float64(staying)}
		c.Bias, c.Exit = float64(e.count)/float64(total), float64(total-staying)/float64(total)
		switch kind := f.kinds[at]; {
		case step.Kind == Call:
			c.Target = e.to.offset()
		case kind == word.TableJump:
			c.Kind, c.Target = Table, e.to.offset()
		case kind == word.Conditional && e.taken:
			c.Kind = Taken
		case kind == word.Conditional:
			c.Kind = NotTaken
		}
		choices = append(choices, c)
	}
	return choices
}
