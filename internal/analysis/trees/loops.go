package trees

import (
	"maps"
	"math"
	"slices"
)

// A loop is a set of nodes that can all reach each other. Its anchors are the nodes at which it is
// entered. There is only one, unless the compiler has threaded the loop.
type loop struct {
	nodes   map[node]bool
	anchors []node
	inner   []*loop
	words   int64
}

const maxDepth = 16

// loops returns the outermost loops among some nodes, ignoring the edges to the given anchors.
func (g *graph) loops(nodes map[node]bool, anchors []node, depth int) (found []*loop) {
	successors := func(from node) (next []node) {
		for _, e := range g.edges[from] {
			if _, isAnchor := slices.BinarySearch(anchors, e.to); !isAnchor && nodes[e.to] {
				next = append(next, e.to)
			}
		}
		return next
	}
	for _, component := range stronglyConnected(nodes, successors) {
		l := &loop{nodes: map[node]bool{}}
		for _, member := range component {
			l.nodes[member] = true
			l.words += g.words[member]
		}
		if l.words == 0 {
			continue
		}
		if l.anchors = g.entries(l); depth < maxDepth {
			l.inner = g.loops(l.nodes, l.anchors, depth+1)
		}
		found = append(found, l)
	}
	slices.SortFunc(found, func(a, b *loop) int { return int(a.anchors[0] - b.anchors[0]) })
	return found
}

// stronglyConnected returns the sets of several nodes that can all reach each other, by Tarjan's algorithm.
func stronglyConnected(nodes map[node]bool, successors func(node) []node) (components [][]node) {
	var stack []node
	lowest := make(map[node]int, len(nodes)) // the lowest place in the stack that a node reaches; MaxInt once it has left the stack
	var search func(node) int
	search = func(n node) int {
		if low, seen := lowest[n]; seen {
			return low
		}
		place := len(stack)
		lowest[n], stack = place, append(stack, n)
		for _, next := range successors(n) {
			lowest[n] = min(search(next), lowest[n])
		}
		if lowest[n] == place {
			for _, member := range stack[place:] {
				lowest[member] = math.MaxInt
			}
			if len(stack) > place+1 {
				components = append(components, slices.Clone(stack[place:]))
			}
			stack = stack[:place]
		}
		return lowest[n]
	}
	for n := range nodes {
		search(n)
	}
	return components
}

// entries returns where a loop is entered or, if no way in is known, its first node.
func (g *graph) entries(l *loop) []node {
	within, entries := map[node]int{}, map[node]bool{}
	for from := range l.nodes {
		for _, e := range g.edges[from] {
			within[e.to]++
		}
	}
	for n := range l.nodes {
		if g.entering[n] > within[n] {
			entries[n] = true
		}
	}
	if len(entries) == 0 || l.nodes[landing(0)] {
		entries[slices.Min(slices.Collect(maps.Keys(l.nodes)))] = true
	}
	return slices.Sorted(maps.Keys(entries))
}

// exits returns how often a loop was left for each node.
func (g *graph) exits(l *loop) (exits []edge) {
	for from := range l.nodes {
		for _, e := range g.edges[from] {
			if !l.nodes[e.to] {
				exits = append(exits, edge{to: e.to, count: e.count})
			}
		}
	}
	return merged(exits)
}
