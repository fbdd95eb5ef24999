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
		for e := range g.edges[from] {
			if nodes[e.to] && !slices.Contains(anchors, e.to) {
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
		if len(component) == 1 || l.words == 0 {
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

// stronglyConnected returns the sets of nodes that can all reach each other, by Tarjan's algorithm.
func stronglyConnected(nodes map[node]bool, successors func(node) []node) (components [][]node) {
	var stack []node
	lowest := map[node]int{} // the lowest place in the stack that a node reaches; MaxInt once it has left the stack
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
			components, stack = append(components, slices.Clone(stack[place:])), stack[:place]
			for _, member := range components[len(components)-1] {
				lowest[member] = math.MaxInt
			}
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
	entries := map[node]bool{}
	for from, edges := range g.edges {
		for e := range edges {
			if !l.nodes[from] && l.nodes[e.to] {
				entries[e.to] = true
			}
		}
	}
	if len(entries) == 0 || l.nodes[landing(0)] {
		entries[slices.Min(slices.Collect(maps.Keys(l.nodes)))] = true
	}
	return slices.Sorted(maps.Keys(entries))
}

// exits returns how often a loop was left for each node.
func (g *graph) exits(l *loop) map[edge]int64 {
	exits := map[edge]int64{}
	for from := range l.nodes {
		for e, count := range g.edges[from] {
			if !l.nodes[e.to] {
				exits[edge{to: e.to}] += count
			}
		}
	}
	return exits
}
