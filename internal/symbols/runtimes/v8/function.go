package v8

import (
	"bytes"
	"cmp"
	"fmt"
	"time"

	"phased/internal/symbols/runtimes"
)

// A frame is the slots below a frame pointer. Those that its kind of frame lacks hold anything.
type frame struct {
	context, function, bytecode, feedback uint64
	isCaller                              bool
}

// A named is a function, and the time from which ticks may be given its name.
type named struct {
	runtimes.Function
	since time.Duration
}

// A finding says how a frame's function was found.
type finding uint8

const (
	notFound finding = iota
	byBytecode
	byContext
	isBuiltin // it has no script
)

// A bytecode is what is known of a BytecodeArray, which does not point to its function.
type bytecode struct {
	shared   uint64
	function *named
	seen     sighting
}

// functionOf finds the function of a frame. By now another closure may lie where the frame's did, so a closure counts
// only if it has the frame's bytecode or, in an innermost frame that has none yet, is old and has its context.
func (h *heap) functionOf(f frame, hasBytecode bool) (*named, finding) {
	if hasBytecode {
		if b := h.knownBytecode(f.bytecode); b != nil && (b.seen.first <= h.tick || h.runs(f, b.function)) {
			return b.function, byBytecode
		}
		feedback := h.objectOf(f.feedback, feedbackShared+8, h.feedbackType)
		if function := h.learnBytecode(f.bytecode, feedback.Uint64(feedbackShared)); function != nil {
			return function, byBytecode
		}
	}
	closure := h.closure(f)
	shared := closure.Uint64(h.functionShared)
	if function := h.learnBytecode(f.bytecode, shared); function != nil {
		return function, byBytecode
	}
	if closure.Uint64(h.functionContext) != f.context {
		return nil, notFound
	}
	if h.objectOf(h.shared(shared).Uint64(h.sharedScript), 8, h.oddballType) != nil { // undefined
		return nil, isBuiltin
	}
	// Bytecode that is not the closure's has been moved by a full collection, which moves old closures too.
	if function := h.function(shared); function != nil && !h.isYoung(f.function) && (!hasBytecode || f.bytecode == 0) && !f.isCaller {
		return function, byContext
	}
	return nil, notFound
}

// closure does not check the type: a closure that has been moved loses its map, but keeps its fields for a while.
func (h *heap) closure(f frame) runtimes.Fields {
	if !isPointer(f.function) {
		return nil
	}
	return runtimes.Read(h, f.function-1, 6*8)
}

// runs reports whether a frame's closure is of a function. Code or bytecode that was first seen after the tick needs this
// second witness, because a full collection may have put it where the frame's own lay.
func (h *heap) runs(f frame, function *named) bool {
	own := h.function(h.closure(f).Uint64(h.functionShared))
	return own != nil && own.Method == function.Method
}

// knownBytecode returns nil unless an array has been seen before, and is still the same function's.
func (h *heap) knownBytecode(array uint64) *bytecode {
	b, known := h.bytecodes.Get(array)
	if !known || b.seen.last < h.tick && h.learnBytecode(array, b.shared) != b.function {
		return nil
	}
	return b
}

// learnBytecode returns a function if it has the given bytecode, and remembers that.
func (h *heap) learnBytecode(array, shared uint64) *named {
	if !isPointer(array) || !h.hasBytecode(shared, array) {
		return nil
	}
	function := h.function(shared)
	if b, known := h.bytecodes.Get(array); known && b.function == function {
		b.seen.last = runtimes.Now()
	} else if function != nil {
		h.bytecodes.Put(array, &bytecode{shared, function, sightedNow()})
	}
	return function
}

// hasBytecode follows a function's data, which may be its baseline code or its own copy of the interpreter's entry.
func (h *heap) hasBytecode(shared, array uint64) bool {
	data := h.shared(shared).Uint64(sharedData)
	for range 3 {
		switch fields, kind := h.object(data, h.codeData+8); kind {
		case h.codeType:
			data = fields.Uint64(h.codeData)
		case h.interpreterType:
			data = fields.Uint64(wrapped)
		default:
			return kind == h.bytecodeType && data == array
		}
	}
	return false
}

// shared returns the fields of a SharedFunctionInfo, or nil.
func (h *heap) shared(pointer uint64) runtimes.Fields {
	return h.objectOf(pointer, h.sharedScript+8, h.sharedType)
}

// A functionKey is a function's ScopeInfo in a script. It holds the function's names and position.
type functionKey struct {
	shared, scope uint64
	script        scriptKey
}

// function describes a SharedFunctionInfo that has been compiled. It returns nil if it cannot.
func (h *heap) function(pointer uint64) *named {
	shared := h.shared(pointer)
	key := functionKey{shared: pointer, scope: shared.Uint64(h.sharedName), script: scriptKey{pointer: shared.Uint64(h.sharedScript)}}
	fields, kind := h.object(key.script.pointer, scriptID+8)
	if kind == h.debugInfoType {
		key.script.pointer = fields.Uint64(debugInfoScript)
		fields, kind = h.object(key.script.pointer, scriptID+8)
	}
	if kind != h.scriptType {
		return nil
	}
	key.script.id = fields.Uint64(scriptID)
	if function, known := h.functions.Get(key); known {
		return function
	}
	s, known := h.scripts.Get(key.script)
	if !known {
		name, ok := h.name(fields.Uint64(scriptName))
		if !ok || !h.isUnchanged(key.script.pointer, fields[:scriptName+8]) {
			return nil
		}
		s = newScript(name)
		h.scripts.Put(key.script, s)
	}
	name, position, ok := h.readScope(key.scope)
	if !ok {
		return nil
	}
	at, placed := h.placeOf(s, fields.Uint64(scriptSource), position)
	if !placed || !h.isUnchanged(pointer, shared) {
		return nil
	}
	function := &named{runtimes.Function{Method: s.Method}, s.since}
	function.Method.Function, function.Start = cmp.Or(name, fmt.Sprintf("<anonymous:%d:%d>", at.line, at.column)), uint64(at.line)
	if name == "" && at.line == 0 {
		function.Method.Function = fmt.Sprintf("<anonymous+%d>", position)
	}
	h.functions.Put(key, function)
	return function
}

func (h *heap) isUnchanged(pointer uint64, fields runtimes.Fields) bool {
	return bytes.Equal(fields, runtimes.Read(h, pointer-1, len(fields)))
}

// readScope returns a function's name, or else the one that V8 inferred, and where it starts in its source.
//
// A ScopeInfo has a header, its variables' names, and a word about each. Then come the function's name, a number,
// and the inferred name, which the top level of a script lacks.
func (h *heap) readScope(pointer uint64) (name string, position int, ok bool) {
	const namesInTable = 75 // from so many variables on, their names are in a table of their own
	word := func(index int) int { return 8 + 8*index }
	header := h.objectOf(pointer, word(3), h.scopeType)
	if header == nil {
		return "", 0, false
	}
	locals := integer(header.Uint64(word(h.scopeLocalCount)))
	names := locals
	if locals >= namesInTable {
		names = 1
	}
	rest := runtimes.Read(h, pointer-1+uint64(word(h.scopeLocals+names+locals)), 4*8)
	name, ok = h.name(rest.Uint64(0))
	inferred := rest.Uint64(16)
	if name == "" && ok {
		name, ok = h.name(inferred)
	}
	switch {
	case h.positionFirst:
		position = integer(runtimes.Read(h, pointer-1+uint64(word(3)), 8).Uint64(0))
	case isPointer(inferred) && isInteger(rest.Uint64(24)):
		position = integer(rest.Uint64(24))
	}
	return name, position, ok && rest != nil && h.isUnchanged(pointer, header)
}
