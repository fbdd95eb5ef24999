package trace

import (
	"encoding/binary"
	"slices"
	"sync/atomic"

	"phased/internal/field"
	"phased/word"
	"phased/word/profile"
)

// Stacks are stored as a tree, in which each node is a frame under its caller. A root stands for a thread,
// and for how its stacks end. A sample gives only the id of its innermost node.

// maxNodes bounds the tree. When it is full, a new generation of ids begins.
const (
	maxNodes = 1 << 19
	maxDepth = 1 << 13 // a stack's frames, with those that were inlined
)

type root struct {
	profile.Thread
	end profile.StackEnd
}

type node struct {
	parent uint32
	method uint16
}

// stackOf returns the id of a sample's stack. Nothing of a stack is due twice in one frame.
func (w *Writer) stackOf(s *profile.Sample) uint32 {
	id, known := w.written[s.StackID]
	if !known {
		if id = w.stack(root{s.Thread, s.StackEnd}, s.Frames); s.StackID != 0 {
			w.written[s.StackID] = id
		}
	}
	return id
}

// stack returns the id of a stack, and defines the nodes that are due.
func (w *Writer) stack(top root, frames []uint16) uint32 {
	if len(frames) > maxDepth {
		top.end = profile.TooDeep
	}
	d := w.roots[top]
	if d == nil {
		d = w.newNode()
		w.roots[top] = d
	}
	if w.due(d) {
		body := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(d.id)), uint64(top.end))
		w.sized(tagRoot, appendText(appendText(body, top.Name), top.Process))
	}
	for _, method := range slices.Backward(frames[:min(len(frames), maxDepth)]) {
		w.defineMethod(word.New(method, 0, false))
		n := nodeKey{d.id, uint32(method)}
		if d = w.nodes[n]; d == nil {
			d = w.newNode()
			w.nodes[n] = d
		}
		if w.due(d) {
			w.varint(nodeColumn, int64(d.id)-int64(w.lastNode))
			w.column[nodeColumn] = binary.AppendUvarint(binary.AppendUvarint(w.column[nodeColumn], uint64(d.id-n.parent)), uint64(method))
			w.lastNode = d.id
		}
	}
	return d.id
}

func (w *Writer) newNode() *definition { return &definition{id: uint32(len(w.roots) + len(w.nodes))} }

// A knownNode is a root or a node, or neither if its definition was lost.
type knownNode struct {
	node
	isRoot, known bool
	// The rest are set once a node's stack is listed, but a root always has its root.
	depth   uint16
	from    uint32 // in the list
	root    *root
	stackID uint64
}

// A stackList holds the frames of the stacks that have been read, since walking the tree is slow and stacks recur.
type stackList struct {
	frames    []uint16
	forgotten uint64 // the stacks with ids up to this are not in it
}

const maxListedFrames = 4 << 20

// lastStackID is shared by all readers, since one sink may take several traces.
var lastStackID atomic.Uint64

// forget leaves the old frames as they are, since the stacks of one look are used together.
func (l *stackList) forget() { *l = stackList{forgotten: lastStackID.Load()} }

func (r *reader) setNode(id uint64, n knownNode) error {
	if id >= maxNodes {
		return errMalformed
	}
	r.nodes = reach(r.nodes, int(id))
	switch old := &r.nodes[id]; {
	case !old.known:
		*old = n
	case old.node != n.node || old.isRoot != n.isRoot || n.isRoot && *old.root != *n.root:
		*old = n
		r.listed.forget()
	}
	return nil
}

func (r *reader) defineRoot(c *field.Cursor) error {
	id, top := c.Uvarint(), &root{end: profile.StackEnd(c.Uvarint())}
	top.Name, top.Process = string(c.Sized()), string(c.Sized())
	if c.Short {
		return errMalformed
	}
	return r.setNode(id, knownNode{root: top, isRoot: true, known: true})
}

func (r *reader) defineNodes(c *field.Cursor) error {
	for id := uint64(0); len(c.Rest) > 0; {
		id += uint64(c.Varint())
		above, method := c.Uvarint(), c.Uvarint()
		if above == 0 || above > id || c.Short {
			return errMalformed
		}
		if err := r.setNode(id, knownNode{node: node{uint32(id - above), uint16(method)}, known: true}); err != nil {
			return err
		}
	}
	return nil
}

// readStack reads a sample's stack, and reports whether all its nodes are known. Version 1 has none.
func (r *reader) readStack(c *field.Cursor) bool {
	if r.version == 1 {
		return true
	}
	s := &r.sample
	n := r.stack(c.Uvarint())
	if n != nil {
		s.Frames, s.Thread, s.StackEnd, s.StackID = r.framesOf(n), n.root.Thread, n.root.end, n.stackID
	}
	return n != nil
}

// stack returns the node that has an id, with its stack listed. It returns nil if any node of that stack is unknown.
func (r *reader) stack(id uint64) *knownNode {
	if r.namesLost || id >= uint64(len(r.nodes)) {
		return nil
	}
	if n := &r.nodes[id]; n.isRoot || n.stackID > r.listed.forgotten || r.list(n) {
		return n
	}
	return nil
}

func (r *reader) framesOf(n *knownNode) []uint16 {
	return slices.Clip(r.listed.frames[n.from:][:n.depth])
}

// list lists a node's stack, and reports whether all its nodes are known.
func (r *reader) list(leaf *knownNode) bool {
	if len(r.listed.frames) > maxListedFrames {
		r.listed.forget()
	}
	frames, from := r.listed.frames, len(r.listed.frames)
	for n := leaf; n.known && len(frames)-from <= maxDepth; n = &r.nodes[n.parent] { // a parent has the lower id
		if n.isRoot {
			leaf.root, leaf.from, leaf.depth, leaf.stackID = n.root, uint32(from), uint16(len(frames)-from), lastStackID.Add(1)
			r.listed.frames = frames
			return true
		}
		frames = append(frames, n.method)
	}
	return false
}
