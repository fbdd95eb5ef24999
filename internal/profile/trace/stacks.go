package trace

import (
	"encoding/binary"
	"slices"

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
		n := node{d.id, method}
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
	root  *root
	known bool
}

func (r *reader) setNode(id uint64, n knownNode) error {
	if id >= maxNodes {
		return errMalformed
	}
	if grow := int(id) + 1 - len(r.nodes); grow > 0 {
		r.nodes = append(r.nodes, make([]knownNode, grow)...)
	}
	r.nodes[id] = n
	return nil
}

func (r *reader) defineRoot(c *field.Cursor) error {
	id, top := c.Uvarint(), &root{end: profile.StackEnd(c.Uvarint())}
	top.Name, top.Process = string(c.Sized()), string(c.Sized())
	if c.Short {
		return errMalformed
	}
	return r.setNode(id, knownNode{root: top, known: true})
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
	var top *root
	if s.Frames, top = r.stack(c.Uvarint(), s.Frames); top != nil {
		s.Thread, s.StackEnd = top.Thread, top.end
	}
	return top != nil
}

// stack appends the frames of the stack that has an id. It returns no root if any of its nodes is unknown.
func (r *reader) stack(id uint64, frames []uint16) ([]uint16, *root) {
	for !r.namesLost && id < uint64(len(r.nodes)) && r.nodes[id].known && len(frames) <= maxDepth {
		n := &r.nodes[id]
		if n.root != nil {
			return frames, n.root
		}
		frames, id = append(frames, n.method), uint64(n.parent)
	}
	return frames, nil
}
