// Package trees describes hot loops as trace trees, after Gal et al., "Trace-based Just-in-Time Type
// Specialization for Dynamic Languages". docs/explain.md gives the rules.
package trees

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"phased/internal/analysis/digest"
	"phased/internal/analysis/executable"
)

// A Tree is the hot paths round one loop. Offsets are into its function.
type Tree struct {
	ID       int     `json:"id"`
	Function string  `json:"function"`
	Object   string  `json:"object"`
	Anchor   int     `json:"anchor"`
	Line     string  `json:"line,omitempty"`
	Share    float64 `json:"share"`           // of the phase's words, with those of its inner loops
	Outer    int     `json:"outer,omitempty"` // the tree of the enclosing loop
	Traces   []Trace `json:"traces"`          // the trunk, then the branch traces
	Links    []int   `json:"links,omitempty"` // the sibling trees that its paths lead to
}

// A Trace is one path to the end of a turn of the loop. A branch trace starts at a side exit of another.
type Trace struct {
	Parent int     `json:"parent"` // the index of the trace that this one leaves; -1 for the trunk
	Share  float64 `json:"share"`  // of the turns
	Steps  []Step  `json:"steps"`
	Link   int     `json:"link,omitempty"` // the sibling at whose anchor it ends, if not at its own
}

// A Step is a guard, or the call of an inner loop's tree.
type Step struct {
	Offset int     `json:"offset"`
	Kind   string  `json:"kind"`
	Target int     `json:"target,omitempty"` // where a table jump goes, or where a called tree exits to
	Tree   int     `json:"tree,omitempty"`   // of a call
	Bias   float64 `json:"bias"`             // the share of times that it goes the trace's way
	Exit   float64 `json:"exit,omitempty"`   // the share of times that it leaves the loop
}

// The kinds of step.
const (
	Taken    = "taken"
	NotTaken = "not_taken"
	Table    = "table"
	Call     = "call"
)

const (
	hotLoop     = 0.02 // of a phase's words
	hotExit     = 0.03 // of a loop's turns
	maxLoops    = 6    // outermost ones, in a phase
	maxSiblings = 8    // trees of one threaded loop
	maxTraces   = 12
	maxNodes    = 2000 // passed by one trace
)

// A forest grows the trees of one function.
type forest struct {
	*graph
	index  int
	ids    map[node]int // by anchor
	outers map[node]int // by anchor, the tree of the enclosing loop
	words  float64      // in the whole phase
}

// Grow returns the trees of a tally's hot loops, with each outer loop before its inner ones.
func Grow(d *digest.Digest, tally *digest.Tally, files *executable.Files) []Tree {
	hot, total := hotFunctions(&tally.Moves)
	type outermost struct {
		*forest
		*loop
	}
	var all []outermost
	for _, h := range hot {
		f, function := &forest{graphOf(h.index, h.moves), h.index, map[node]int{}, map[node]int{}, float64(total)}, d.Functions[h.index]
		if code := files.Of(function).Instructions(); code != nil {
			f.addCode(code, function.Start, files.Size(function))
		}
		f.finish()
		nodes := make(map[node]bool, len(f.edges))
		for n := range f.edges {
			nodes[n] = true
		}
		for _, l := range f.loops(nodes, nil, 0) {
			if float64(l.words) >= hotLoop*float64(total) {
				all = append(all, outermost{f, l})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b outermost) int { return cmp.Compare(b.loop.words, a.loop.words) })
	all = all[:min(len(all), maxLoops)]
	count := 0
	for _, o := range all {
		o.number(o.loop, 0, &count)
	}
	trees := []Tree{}
	for _, o := range all {
		first, function := len(trees), d.Functions[o.index]
		trees = o.grow(trees, o.loop, 0)
		for i := first; i < len(trees); i++ {
			t := &trees[i]
			t.Function, t.Object, t.Line = function.Function, function.Object, files.Of(function).Line(function.Start+uint64(t.Anchor))
		}
	}
	return trees
}

// A hotFunction has enough of the words to hold a hot loop.
type hotFunction struct {
	index int
	moves []*digest.Move // that leave it or lead to it
}

// hotFunctions returns the hottest first, and the words of all functions.
func hotFunctions(moves *digest.Moves) (hot []*hotFunction, total int64) {
	words := map[int]int64{}
	for move := range moves.All() {
		if move.To != digest.Nowhere && move.Kind.IsWord() {
			words[move.From.Function()] += move.Count
			total += move.Count
		}
	}
	maps.DeleteFunc(words, func(_ int, count int64) bool { return float64(count) < hotLoop*float64(total) })
	byIndex := map[int]*hotFunction{}
	for _, index := range digest.Largest(words, len(words)) {
		byIndex[index] = &hotFunction{index: index}
		hot = append(hot, byIndex[index])
	}
	for move := range moves.All() {
		from, to := byIndex[move.From.Function()], byIndex[move.To.Function()]
		if from != nil && move.To != digest.Nowhere {
			from.moves = append(from.moves, move)
		}
		if to != nil && to != from {
			to.moves = append(to.moves, move)
		}
	}
	return hot, total
}

// turns returns each anchor's share of a loop's turns.
func (f *forest) turns(l *loop) map[node]float64 {
	shares, total := map[node]float64{}, 0.0
	for _, anchor := range l.anchors {
		shares[anchor] = math.SmallestNonzeroFloat32
		for _, e := range f.edges[anchor] {
			if l.nodes[e.to] {
				shares[anchor] += float64(e.count)
			}
		}
		total += shares[anchor]
	}
	for anchor := range shares {
		shares[anchor] /= total
	}
	return shares
}

// number gives ids to the hottest anchors of a loop, and of the hot loops inside it.
func (f *forest) number(l *loop, outer int, count *int) {
	turns := f.turns(l)
	first := *count + 1
	for i, anchor := range digest.Largest(turns, maxSiblings) {
		if i == 0 || turns[anchor] >= hotExit {
			*count++
			f.ids[anchor], f.outers[anchor] = *count, outer
		}
	}
	for _, inner := range l.inner {
		if float64(inner.words) >= hotLoop/4*f.words {
			f.number(inner, first, count)
		}
	}
}

func (f *forest) grow(trees []Tree, l *loop, outer int) []Tree {
	anchors := slices.DeleteFunc(slices.Clone(l.anchors), func(anchor node) bool { return f.ids[anchor] == 0 })
	if len(anchors) == 0 {
		return trees
	}
	slices.SortFunc(anchors, func(a, b node) int { return f.ids[a] - f.ids[b] })
	for _, anchor := range anchors {
		t := Tree{ID: f.ids[anchor], Anchor: anchor.offset(), Outer: outer, Share: f.turns(l)[anchor] * float64(l.words) / f.words, Traces: f.traces(l, anchor)}
		links := f.siblingsAfter(l, outer)
		for _, trace := range t.Traces {
			links[trace.Link] = true
		}
		delete(links, 0)
		t.Links = slices.Sorted(maps.Keys(links))
		trees = append(trees, t)
	}
	for _, inner := range l.inner {
		trees = f.grow(trees, inner, f.ids[anchors[0]])
	}
	return trees
}

// siblingsAfter returns the trees that a loop's exits lead on to, as a vectorised loop's do to its
// remainder. An exit to an outer loop is left out, since that loop's tree shows it.
func (f *forest) siblingsAfter(l *loop, outer int) map[int]bool {
	siblings := map[int]bool{}
	exits, _ := heaviestFirst(f.exits(l))
	for _, exit := range exits {
		at := exit.to
		for i := 0; i < maxNodes && f.ids[at] == 0 && at != outside; i++ {
			next, _ := heaviestFirst(f.edges[at])
			at = append(next, edge{to: outside})[0].to
		}
		if !l.nodes[at] && f.outers[at] == outer {
			siblings[f.ids[at]] = true
		}
	}
	return siblings
}
