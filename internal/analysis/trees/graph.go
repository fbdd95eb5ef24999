package trees

import (
	"cmp"
	"maps"
	"slices"

	"phased/internal/analysis/digest"
	"phased/internal/isa"
	"phased/word"
)

// A node is a point in a function that control passes: where a transfer lands, or a transfer itself.
// It is twice the offset, plus one for a transfer, so nodes sort in the order that control passes them.
type node int

func landing(offset int) node  { return node(2 * offset) }
func transfer(offset int) node { return node(2*offset + 1) }
func (n node) offset() int     { return int(n / 2) }

// outside is wherever a return or a jump to another function leads.
const outside node = -1

type edge struct {
	to    node
	taken bool
}

// A graph is the flow of control in one function, weighted by what was seen of it.
type graph struct {
	edges map[node]map[edge]int64
	kinds map[node]word.Kind
	words map[node]int64
	// A run is straight code from a node to the next transfer.
	runs     map[[2]node]int64
	landings map[node]bool
	calls    map[node]int64
}

func newGraph() *graph {
	return &graph{
		edges: map[node]map[edge]int64{}, kinds: map[node]word.Kind{}, words: map[node]int64{},
		runs: map[[2]node]int64{}, landings: map[node]bool{}, calls: map[node]int64{},
	}
}

func (g *graph) connect(from node, e edge, count int64) {
	if g.edges[from] == nil {
		g.edges[from] = map[edge]int64{}
	}
	g.edges[from][e] += count
}

// graphsOf returns the graph of each function, by its index.
func graphsOf(moves map[digest.Move]int64) map[int]*graph {
	graphs := map[int]*graph{}
	of := func(p digest.Place) *graph {
		if graphs[p.Function()] == nil {
			graphs[p.Function()] = newGraph()
		}
		return graphs[p.Function()]
	}
	for move, count := range moves {
		if move.To == digest.Nowhere {
			continue
		}
		g, from := of(move.From), transfer(move.From.Offset())
		if g.kinds[from] = move.Kind; move.Kind.IsWord() {
			g.words[from] += count
		}
		if !move.Taken {
			if move.Next > move.From && move.Next.Function() == move.From.Function() {
				g.runs[[2]node{from, transfer(move.Next.Offset())}] += count
			}
			continue
		}
		to := landing(move.To.Offset())
		switch {
		case move.Kind == word.Call || move.Kind == word.IndirectCall || move.Kind == word.Trap:
			g.calls[from] += count
		case move.Next == digest.Nowhere: // a path's last move is left out, since it could be counted only when taken
		case move.Kind == word.Return || move.To.Function() != move.From.Function():
			g.connect(from, edge{outside, true}, count)
		default:
			g.connect(from, edge{to, true}, count)
		}
		if move.Next >= move.To && move.Next.Function() == move.To.Function() {
			of(move.To).landings[to] = true
			of(move.To).runs[[2]node{to, transfer(move.Next.Offset())}] += count
		}
	}
	return graphs
}

const maxInstructions = 200_000

// addCode adds, with no weight, the paths that the code could take from the function's start. Samples
// seldom catch the way into a loop, and without that edge an outer loop looks like a rare path of its inner one.
func (g *graph) addCode(code *isa.Reader, start uint64, size int) {
	g.landings[landing(0)] = true
	pending, seen := slices.Sorted(maps.Keys(g.landings)), map[node]bool{}
	for remaining := maxInstructions; len(pending) > 0; {
		from := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; seen[from] {
			continue
		}
		seen[from] = true
		at, in, ok := from.offset(), isa.Instruction{}, true
		if from == transfer(at) {
			in, ok = code.At(start + uint64(at))
			in.Kind = word.Plain
		}
		for ; ok && in.Kind == word.Plain && remaining > 0; remaining-- {
			at += in.Len
			in, ok = code.At(start + uint64(at))
		}
		if !ok || in.Kind == word.Plain || at >= size {
			continue
		}
		site := transfer(at)
		g.kinds[site] = in.Kind
		g.runs[[2]node{from, site}] += 0
		if target := in.Target - start; (in.Kind == word.Jump || in.Kind == word.Conditional) && target < uint64(size) {
			g.connect(site, edge{landing(int(target)), true}, 0)
			g.landings[landing(int(target))], pending = true, append(pending, landing(int(target)))
		}
		switch in.Kind {
		case word.Conditional:
			pending = append(pending, site)
		case word.Call, word.IndirectCall, word.Trap:
			g.calls[site] += 0
			g.landings[landing(at+in.Len)], pending = true, append(pending, landing(at+in.Len))
		}
	}
}

// finish leads each run through the landings that it passes, and each call to where it returns.
func (g *graph) finish() {
	const longestCall = 8 // bytes
	landings := slices.Sorted(maps.Keys(g.landings))
	after := func(n node) []node {
		i, _ := slices.BinarySearch(landings, n+1)
		return landings[i:]
	}
	for run, count := range g.runs {
		from := run[0]
		for _, passed := range after(from) {
			if passed > run[1] {
				break
			}
			g.connect(from, edge{to: passed}, count)
			from = passed
		}
		g.connect(from, edge{to: run[1]}, count)
	}
	for call, count := range g.calls {
		if next := after(call); len(next) > 0 && next[0].offset()-call.offset() <= longestCall {
			g.connect(call, edge{to: next[0]}, count)
		}
	}
}

// heaviestFirst returns the edges that were followed, the commonest first, and the sum of their counts.
func heaviestFirst(edges map[edge]int64) (seen []edge, total int64) {
	for e, count := range edges {
		if count > 0 {
			seen, total = append(seen, e), total+count
		}
	}
	slices.SortFunc(seen, func(a, b edge) int { return cmp.Or(cmp.Compare(edges[b], edges[a]), cmp.Compare(a.to, b.to)) })
	return seen, total
}
