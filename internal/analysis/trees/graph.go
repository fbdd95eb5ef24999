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

// An edge leads from one node to another, and was followed count times.
type edge struct {
	from, to node
	taken    bool
	count    int64
}

// A graph is the flow of control in one function, weighted by what was seen of it.
type graph struct {
	kinds    map[node]word.Kind
	words    map[node]int64
	landings map[node]bool
	calls    map[node]int64
	// Until finish, these hold the edges with repeats, and the straight code from a node to the next transfer.
	seen, runs []edge

	edges    map[node][]edge // by where they start
	entering map[node]int    // how many edges lead to each node
}

func newGraph() *graph {
	return &graph{kinds: map[node]word.Kind{}, words: map[node]int64{}, landings: map[node]bool{}, calls: map[node]int64{}}
}

func (g *graph) jump(from, to node, count int64) {
	g.seen = append(g.seen, edge{from, to, true, count})
}
func (g *graph) pass(from, to node, count int64) {
	g.seen = append(g.seen, edge{from, to, false, count})
}
func (g *graph) run(from, to node, count int64) {
	g.runs = append(g.runs, edge{from, to, false, count})
}

// graphOf returns the graph of a function, from the moves that leave it or lead to it.
func graphOf(function int, moves []*digest.Move) *graph {
	g := newGraph()
	for _, move := range moves {
		if move.From.Function() == function {
			g.addDeparture(move)
		}
		if to := landing(move.To.Offset()); move.Taken && move.To.Function() == function && move.Next >= move.To && move.Next.Function() == function {
			g.landings[to] = true
			g.run(to, transfer(move.Next.Offset()), move.Count)
		}
	}
	return g
}

func (g *graph) addDeparture(move *digest.Move) {
	from := transfer(move.From.Offset())
	if g.kinds[from] = move.Kind; move.Kind.IsWord() {
		g.words[from] += move.Count
	}
	switch {
	case !move.Taken:
		if move.Next > move.From && move.Next.Function() == move.From.Function() {
			g.run(from, transfer(move.Next.Offset()), move.Count)
		}
	case move.Kind == word.Call || move.Kind == word.IndirectCall || move.Kind == word.Trap:
		g.calls[from] += move.Count
	case move.Next == digest.Nowhere: // a path's last move is left out, since it could be counted only when taken
	case move.Kind == word.Return || move.To.Function() != move.From.Function():
		g.jump(from, outside, move.Count)
	default:
		g.jump(from, landing(move.To.Offset()), move.Count)
	}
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
		g.run(from, site, 0)
		if target := in.Target - start; (in.Kind == word.Jump || in.Kind == word.Conditional) && target < uint64(size) {
			g.jump(site, landing(int(target)), 0)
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
	after := func(n node) int {
		i, _ := slices.BinarySearch(landings, n+1)
		return i
	}
	// By how much the runs that go on from each landing to the next differ from those at the landing before.
	changes := make([]struct{ runs, count int64 }, len(landings))
	for _, r := range g.runs {
		if first, last := after(r.from), after(r.to)-1; first <= last {
			g.pass(r.from, landings[first], r.count)
			changes[first].runs, changes[first].count = changes[first].runs+1, changes[first].count+r.count
			changes[last].runs, changes[last].count = changes[last].runs-1, changes[last].count-r.count
			r.from = landings[last]
		}
		g.pass(r.from, r.to, r.count)
	}
	var runs, count int64
	for i, change := range changes {
		if runs, count = runs+change.runs, count+change.count; runs > 0 {
			g.pass(landings[i], landings[i+1], count)
		}
	}
	for call, count := range g.calls {
		if next := after(call); next < len(landings) && landings[next].offset()-call.offset() <= longestCall {
			g.pass(call, landings[next], count)
		}
	}
	all := merged(g.seen)
	g.edges, g.entering, g.seen, g.runs = make(map[node][]edge, len(all)), make(map[node]int, len(all)), nil, nil
	for i, e := range all {
		g.edges[e.from] = all[i-len(g.edges[e.from]) : i+1]
		g.entering[e.to]++
	}
}

// merged sorts edges by where they start, and makes one of those that are alike.
func merged(edges []edge) []edge {
	order := func(e edge) node {
		if e.taken {
			return 2*e.to + 1
		}
		return 2 * e.to
	}
	slices.SortFunc(edges, func(a, b edge) int { return int(cmp.Or(a.from-b.from, order(a)-order(b))) })
	kept := edges[:0]
	for _, e := range edges {
		if last := len(kept) - 1; last >= 0 && kept[last].from == e.from && order(kept[last]) == order(e) {
			kept[last].count += e.count
		} else {
			kept = append(kept, e)
		}
	}
	return kept
}

// heaviestFirst returns the edges that were followed, the commonest first, and the sum of their counts.
func heaviestFirst(edges []edge) (seen []edge, total int64) {
	for _, e := range edges {
		if e.count > 0 {
			seen, total = append(seen, e), total+e.count
		}
	}
	slices.SortFunc(seen, func(a, b edge) int { return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.to, b.to)) })
	return seen, total
}
