package detector

import (
	"cmp"
	"hash/fnv"
	"strings"

	"phased/word"
)

type name struct{ Function, Object string }

func (n name) compare(other name) int {
	return cmp.Or(cmp.Compare(n.Function, other.Function), cmp.Compare(n.Object, other.Object))
}

func (n name) isNameless() bool {
	return word.Method{Function: n.Function, Object: n.Object}.IsNameless()
}

func hashOf(text string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(text)) // a hash takes all that it is given
	return h.Sum64()
}

// An origin says whose code a function is, in the order in which labels prefer it. Saved phases hold these numbers.
type origin uint8

const (
	inScript origin = iota
	inScriptLibrary
	inProgram
	inLibrary
	inKernel
)

func originOf(m word.Method) origin {
	switch {
	case m.Origin == word.Script:
		return inScript
	case m.Origin == word.ScriptLibrary:
		return inScriptLibrary
	case m.Object == "[kernel]":
		return inKernel
	case m.Object == "[vdso]", m.Function == "_start", strings.Contains(m.Object, ".so"):
		return inLibrary
	}
	return inProgram
}

// A function is what the detector keeps of a method.
type function struct {
	name
	origin   origin
	hash     uint64
	partHash uint64  // for its lines and branches
	worth    float64 // as a label; 0 until it is needed
	version  uint32  // of its number
}

func newFunction(n name, from origin) *function {
	return &function{name: n, origin: from, hash: hashOf(n.Object + "\x00" + n.Function)}
}

func (f *function) isScript() bool { return f.origin <= inScriptLibrary }

// A namer finds the functions and stacks behind method numbers.
type namer struct {
	methods  *word.Table
	known    *Library
	byNumber []*function
	stacks   map[stackKey]*stack
	frames   []*function // scratch
}

func (n *namer) function(number uint16) *function {
	for len(n.byNumber) <= int(number) {
		n.byNumber = append(n.byNumber, nil)
	}
	version := n.methods.Version(number)
	if f := n.byNumber[number]; f != nil && f.version == version {
		return f
	}
	m := n.methods.Named(number)
	f := newFunction(name{m.Function, m.Object}, originOf(m))
	n.known.noteBuild(m.Object, m.BuildID)
	f.partHash, f.version, n.byNumber[number] = f.hash+uint64(m.Part)*word.MethodSize, version, f
	return f
}
