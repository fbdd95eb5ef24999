package report

import (
	"maps"
	"slices"
	"time"

	"phased/event"
	"phased/internal/analysis/digest"
	"phased/word"
	"phased/word/profile"
)

// mostNodes bounds the size of a page. A lesser call is counted as its caller's own time.
const mostNodes = 40_000

// A callTree has a node for each path of calls. Node 0 is the root, and each other comes after its parent.
type callTree struct {
	Frames  []frame `json:"frames"`
	Parents []int   `json:"parents"`
	FrameOf []int   `json:"frameOf"`

	frameIndexes map[frame]int
	firstChild   []int32            // most nodes have no other
	children     map[[2]int32]int32 // the others, by parent and frame
	importance   []float64
}

type frame struct {
	Name   string `json:"name"`
	Object string `json:"object"`
	Origin string `json:"origin"`
}

func newCallTree() *callTree {
	return &callTree{
		Frames: []frame{{Name: "all", Origin: "unknown"}}, Parents: []int{0}, FrameOf: []int{0},
		frameIndexes: map[frame]int{}, firstChild: []int32{0}, children: map[[2]int32]int32{}, importance: []float64{0},
	}
}

func (t *callTree) frameIndex(m word.Method) int {
	f := frame{event.Printable(m.Function), event.Printable(m.Object), "native"}
	switch {
	case m.Function == digest.CutShort:
		f.Origin = "unknown"
	case m.Origin != word.Native:
		f.Origin = "script"
	case m.Object == "[kernel]":
		f.Origin = "kernel"
	}
	if t.frameIndexes[f] == 0 {
		t.frameIndexes[f], t.Frames = len(t.Frames), append(t.Frames, f)
	}
	return t.frameIndexes[f]
}

// child returns the node of a frame under a caller, which is added if it is new.
func (t *callTree) child(parent, frame int) int {
	first, key := t.firstChild[parent], [2]int32{int32(parent), int32(frame)}
	switch next := int32(len(t.Parents)); {
	case first == 0:
		t.firstChild[parent] = next
	case t.FrameOf[first] == frame:
		return int(first)
	case t.children[key] != 0:
		return int(t.children[key])
	default:
		t.children[key] = next
	}
	t.Parents, t.FrameOf = append(t.Parents, parent), append(t.FrameOf, frame)
	t.firstChild, t.importance = append(t.firstChild, 0), append(t.importance, 0)
	return len(t.Parents) - 1
}

// A planter finds the nodes of one digest's stacks.
type planter struct {
	*callTree
	digest *digest.Digest
	frames []int // by the digest's index
	nodes  map[chain]int
}

// A chain is a stack, whatever its thread: the index of its frames, and in the low byte its end. As one number it is
// quick to hash and to sort.
type chain uint64

func chainOf(s digest.Stack) chain { return chain(s.Chain)<<8 | chain(s.End) }

func (c chain) stack() digest.Stack {
	return digest.Stack{Chain: int(c >> 8), Setting: &digest.Setting{End: profile.StackEnd(c)}}
}

// planter takes a function that gives each of the digest's functions the name to show.
func (t *callTree) planter(d *digest.Digest, rename func(word.Method) word.Method) *planter {
	p := &planter{callTree: t, digest: d, nodes: map[chain]int{}}
	for _, m := range d.Frames {
		p.frames = append(p.frames, t.frameIndex(rename(m)))
	}
	return p
}

// node returns a stack's node. As in explain, a function is one node however deeply it calls itself.
func (p *planter) node(c chain) int {
	node, known := p.nodes[c]
	if known {
		return node
	}
	for _, index := range slices.Backward(p.digest.FramesOf(c.stack())) {
		if f := p.frames[index]; f != p.FrameOf[node] {
			node = p.child(node, f)
		}
	}
	p.nodes[c] = node
	return node
}

// weights are the times of some nodes.
type weights map[int]time.Duration

// plant returns the weights of some stacks that are shown as one flame graph.
func (p *planter) plant(stacks ...map[digest.Stack]digest.Weight) weights {
	times, whole := map[chain]time.Duration{}, time.Duration(0)
	for _, each := range stacks {
		for s, w := range each {
			times[chainOf(s)] += w.Time
			whole += w.Time
		}
	}
	planted := weights{}
	for _, c := range slices.Sorted(maps.Keys(times)) {
		node := p.node(c)
		planted[node] += times[c]
		p.importance[node] += float64(times[c]) / float64(max(1, whole))
	}
	return planted
}

// prune keeps the nodes that are widest in their flame graphs. It returns, by each node's old number, the new number of
// that node or of its nearest caller.
func (t *callTree) prune() (renumbered []int) {
	for node := len(t.Parents) - 1; node > 0; node-- {
		t.importance[t.Parents[node]] += t.importance[node]
	}
	least := -1.0
	if len(t.Parents) > mostNodes {
		least = slices.Sorted(slices.Values(t.importance))[len(t.Parents)-mostNodes]
	}
	kept, frames := newCallTree(), map[int]int{}
	renumbered = make([]int, len(t.Parents))
	for node := 1; node < len(t.Parents); node++ {
		if renumbered[node] = renumbered[t.Parents[node]]; t.importance[node] <= least {
			continue
		}
		if f := t.FrameOf[node]; frames[f] == 0 {
			frames[f], kept.Frames = len(kept.Frames), append(kept.Frames, t.Frames[f])
		}
		kept.Parents, kept.FrameOf = append(kept.Parents, renumbered[node]), append(kept.FrameOf, frames[t.FrameOf[node]])
		renumbered[node] = len(kept.Parents) - 1
	}
	*t = *kept
	return renumbered
}

func (w weights) renumber(numbers []int) weights {
	merged := weights{}
	for node, time := range w {
		merged[numbers[node]] += time
	}
	return merged
}

func (w weights) scaledTo(seconds float64) weights {
	var whole time.Duration
	for _, time := range w {
		whole += time
	}
	for node := range w {
		w[node] = time.Duration(float64(w[node]) * seconds / max(whole, 1).Seconds())
	}
	return w
}

// flatten lists each node, and after it its microseconds.
func (w weights) flatten() []int64 {
	list := make([]int64, 0, 2*len(w))
	for _, node := range slices.Sorted(maps.Keys(w)) {
		list = append(list, int64(node), w[node].Microseconds())
	}
	return list
}
