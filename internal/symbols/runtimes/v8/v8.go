// Package v8 names the frames of Node.js.
//
// V8 runs a function in its interpreter, as baseline code, or as code that Maglev or TurboFan has optimised. The
// interpreter and the other builtins are part of the binary, but have no unwinding tables. All this code keeps frame
// pointers, except in small builtins and at the edges of a function. Below a frame pointer lie:
//
//	context    or a small even number, the type of a frame that is no function's
//	function   a JSFunction, which is often young and soon moved
//	arguments  their number
//	bytecode   only if the function is interpreted or baseline code
//
// A name comes from a SharedFunctionInfo, which all closures of a function share, and which seldom moves. Optimised
// code lists those that it was made from, so its address is enough. Other frames are known by their bytecode.
package v8

import (
	"regexp"
	"strings"
	"time"

	"phased/internal/symbols/addrspace"
	"phased/internal/symbols/runtimes"
	"phased/internal/symbols/unwind"
	"phased/word"
)

// Recognise is the [runtimes.Recogniser] of Node.js.
func Recognise(space *addrspace.Space, library addrspace.Library) (runtimes.Runtime, error) {
	if library.Symbol("node_module_register") == 0 {
		return nil, nil
	}
	l, err := readLayout(func(symbol string) (int, bool) {
		address := library.Symbol(symbol)
		if address == 0 {
			return 0, false
		}
		value := runtimes.Read(space, address, 4)
		return int(int32(value.Uint32(0))), value != nil
	})
	if err != nil {
		return nil, err
	}
	return &node{heap: heap{Memory: space, layout: l}, space: space, path: library.Path}, nil
}

type node struct {
	heap
	space *addrspace.Space
	path  string // of the file that holds V8
	sites runtimes.Cache[uint64, *site]
}

// A site is what is known of an address in code that has no unwinding table.
type site struct {
	kind      siteKind
	frameless *frameless // nil until a tick has landed here

	code      *code         // of a generated site, if it has been found
	searched  time.Duration // when that was last tried
	functions []*named      // that optimised code runs here, innermost first
	complete  bool          // none of those is missing

	// These are learnt from frames that were read in time, and spare the reading of later ones.
	interprets, ownsFrame bool
}

type siteKind uint8

const (
	foreign   siteKind = iota // not V8's
	machinery                 // a builtin that only some tiers use
	library                   // a builtin that is part of JavaScript's library
	generated
)

var (
	libraryBuiltin = regexp.MustCompile(`^Builtins_(\w+Prototype[A-Z]|Array|Atomics|BigInt|Date|Global|Json|Math|Number|Object|Promise|Reflect|RegExp|RunMicrotasks$|String|TypedArray)`)
	tierBuiltin    = regexp.MustCompile(`Handler$|Continuation`)
)

// regExp stands for all compiled regular expressions. Their patterns may be the program's data.
var regExp = word.Method{Function: "[regexp]", Object: "[jit]"}

func (n *node) String() string { return n.release.name }

func (n *node) Begin(t runtimes.Tick) { n.tick = t.Time }

func (n *node) Visit(f *unwind.Frame, frames []uint16) ([]uint16, runtimes.Verdict) {
	address := f.PC(f.Arch())
	if !f.Interrupted() {
		address--
	}
	s := n.siteAt(address)
	if s == nil {
		return frames, 0
	}
	if s.kind == library {
		frames = n.space.AppendFrames(frames, address, !f.Interrupted())
	}
	verdict := runtimes.Replaced | runtimes.Unwound
	fp, _ := f.FP()
	// Only on x86-64 is it known whether the frame pointer is yet, or still, that of an interrupted function.
	isOwnFrame := !f.Interrupted()
	if f.Interrupted() && f.Arch() == unwind.X86 {
		if isOwnFrame = !n.framelessAt(s, address).is; !isOwnFrame && n.returnAtOnce(f, s.frameless.pushed) {
			if n.locate(s, address); len(s.functions) > 0 {
				if s.code.seen.first > n.tick { // and there is no closure to vouch for it
					return frames, verdict | runtimes.Unnamed
				}
				frames, _ = n.appendNamed(frames, s.functions[len(s.functions)-1])
			}
			return frames, verdict
		}
	}
	callerFP, _ := f.Load(fp)
	callerPC, copied := f.Load(fp + 8)
	if !copied {
		return frames, runtimes.Replaced | runtimes.Lost
	}
	frames, complete := n.appendFunctions(frames, n.readFrame(f, fp), s, address, isOwnFrame)
	if !complete {
		verdict |= runtimes.Unnamed
	}
	f.Return(callerPC, fp+16, callerFP)
	return frames, verdict
}

// siteAt returns nil unless the code at an address is V8's.
func (n *node) siteAt(address uint64) *site {
	if rule, mapped := n.space.Rule(address); rule != nil || !mapped {
		return nil
	}
	s, known := n.sites.Get(address)
	if !known {
		s = &site{kind: n.kindAt(address)}
		n.sites.Put(address, s)
	}
	if s.kind == foreign {
		return nil
	}
	return s
}

func (n *node) kindAt(address uint64) siteKind {
	if n.space.Volatile(address) {
		return generated
	}
	switch m := n.space.Methods().Method(n.space.Word(address).Method()); {
	case m.Path != n.path:
		return foreign
	case libraryBuiltin.MatchString(m.Function) && !tierBuiltin.MatchString(m.Function):
		return library
	case strings.HasPrefix(m.Function, "Builtins_"), strings.HasPrefix(m.Function, m.Object+"+"): // or else stripped
		return machinery
	}
	return foreign
}

// locate brings what is known of a generated site up to date.
func (n *node) locate(s *site, address uint64) {
	if s.kind != generated || s.code != nil && n.isCurrent(s.code) || s.code == nil && s.searched >= n.tick {
		return
	}
	*s = site{kind: generated, code: n.codeAt(address), searched: runtimes.Now()}
	if s.code != nil && s.code.optimised {
		s.functions, s.complete = n.functionsAt(s.code, address)
	}
}

func (n *node) framelessAt(s *site, address uint64) *frameless {
	if n.locate(s, address); s.frameless == nil {
		s.frameless = findFrameless(n.space, address, s.kind != generated)
	}
	return s.frameless
}

// returnAtOnce moves to the caller of code that has no frame, if its return address is on the stack.
func (n *node) returnAtOnce(f *unwind.Frame, pushed uint64) bool {
	sp := f.SP(f.Arch())
	fp, _ := f.FP()
	for _, slot := range [...]uint64{sp + pushed, sp} {
		pc, _ := f.Load(slot)
		if _, isCall := n.space.CallBefore(pc); !isCall {
			continue
		}
		if s := n.siteAt(pc - 1); s != nil && s.kind == generated {
			if n.locate(s, pc-1); s.code == nil {
				continue
			}
		}
		f.Return(pc, slot+8, fp)
		return true
	}
	return false
}

// readFrame gives zero for a slot that has not been pushed yet.
func (n *node) readFrame(f *unwind.Frame, fp uint64) frame {
	slot := func(offset int) uint64 {
		address := fp + uint64(offset)
		if value, ok := f.Load(address); ok && address >= f.SP(f.Arch()) {
			return value
		}
		return 0
	}
	return frame{
		context: slot(n.frameContext), function: slot(n.frameFunction), bytecode: slot(n.frameBytecode),
		feedback: slot(n.frameBytecode + n.frameFeedback), isCaller: !f.Interrupted(),
	}
}

// appendFunctions appends what a frame runs, and reports whether that is all.
func (n *node) appendFunctions(frames []uint16, f frame, s *site, address uint64, isOwnFrame bool) ([]uint16, bool) {
	if hasType := f.context != 0 && !isPointer(f.context); hasType {
		switch {
		case s.kind != generated:
		case f.context == uint64(n.regExpFrame)<<1:
			frames = append(frames, n.space.Methods().Number(regExp))
		case f.context == uint64(n.wasmFrame)<<1: // only a perf map can name it
			frames = n.space.AppendFrames(frames, address, true)
		}
		return frames, true
	}
	if n.locate(s, address); isOwnFrame && s.code != nil && s.code.optimised {
		if s.code.seen.first > n.tick && len(s.functions) > 0 && !n.runs(f, s.functions[len(s.functions)-1]) {
			return frames, false
		}
		frames, all := n.appendNamed(frames, s.functions...)
		return frames, all && s.complete
	}
	if f.function == 0 || s.ownsFrame {
		return frames, true
	}
	function, how := n.functionOf(f, s.interprets || isOwnFrame && s.code != nil)
	if f.isCaller && s.kind != generated {
		s.interprets, s.ownsFrame = s.interprets || how == byBytecode, !s.interprets && how == isBuiltin
	}
	if function == nil {
		return frames, how == isBuiltin
	}
	return n.appendNamed(frames, function)
}

// appendNamed appends functions, and reports whether all could be trusted at the tick.
func (n *node) appendNamed(frames []uint16, functions ...*named) (_ []uint16, all bool) {
	before := len(frames)
	for _, function := range functions {
		if function.since <= n.tick {
			frames = append(frames, function.Number(n.space.Methods()))
		}
	}
	return frames, len(frames)-before == len(functions)
}
