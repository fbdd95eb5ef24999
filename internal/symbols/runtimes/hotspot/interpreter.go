package hotspot

import (
	"bytes"
	"sort"
	"strings"

	"phased/internal/symbols/runtimes"
	"phased/internal/symbols/unwind"
)

// An interpreted frame has these words so many bytes below its frame pointer, and pushes them in this order.
const (
	senderSPAt = 8 // the caller's stack pointer, from before the arguments were extended
	methodAt   = 24
	localsAt   = 56
	bytecodeAt = 64
)

// These are the DWARF numbers of the registers that the interpreter uses while it builds or removes a frame.
const rax, rbx, r13, r14 = 0, 3, 13, 14

// The interpreter is generated once, as a row of codelets: one for each bytecode, for each kind of method's entry, and so on.
type interpreter struct {
	code     listing
	codelets []codelet
}

type codelet struct {
	start uint64
	role  role

	// An entry has the return address in rax from popped until pushed, and sets the frame pointer two instructions later.
	popped, pushed uint64
}

type role uint8

const (
	executes role = iota // may remove the frame, as an exception or a move to compiled code does
	invokes              // keeps the frame, but uses the register of the locals for other things
	returns
	enters
	computes // is the whole of a method such as Math.sqrt, and builds no frame
)

func (v *vm) isInterpreter(pc uint64) bool { return len(v.interpreter.code.from(pc)) > 0 }

// readInterpreter must not be called until the interpreter is complete.
func (v *vm) readInterpreter() (in interpreter) {
	const largest, maxCodelets = 2 << 20, 1024
	queue := v.read(v.pointer(v.static.interpreter), v.queue.size)
	in.code.start = queue.Uint64(v.queue.buffer)
	in.code.bytes = v.read(in.code.start, int(min(queue.Uint32(v.queue.end), largest)))
	strings := &pages{memory: v.memory}
	for rest := runtimes.Fields(in.code.bytes); len(in.codelets) < maxCodelets; {
		length := int(rest.Uint32(v.codelet.length))
		if length == 0 || length > len(rest) {
			break
		}
		start := in.code.start + uint64(len(in.code.bytes)-len(rest))
		in.codelets = append(in.codelets, newCodelet(cString(strings, rest.Uint64(v.codelet.description)), listing{start, rest[:length]}))
		rest = rest[length:]
	}
	if in.codelets == nil {
		return interpreter{}
	}
	return in
}

func newCodelet(description string, code listing) codelet {
	const popAndFindLocals, pushReturn = "\x58\x4c\x8d\x74\xcc\xf8", "\x50"
	c := codelet{start: code.start}
	switch {
	case strings.HasPrefix(description, "method entry point"):
		pop := bytes.Index(code.bytes, []byte(popAndFindLocals))
		push := max(bytes.Index(code.bytes, []byte(pushReturn+pushFP+setFP)), bytes.Index(code.bytes, []byte(pushReturn+pushFP+setFPReversed)))
		if c.role = computes; pop >= 0 && push > pop {
			c.role, c.popped, c.pushed = enters, code.start+uint64(pop)+1, code.start+uint64(push)+1
		}
	case strings.Contains(description, "invoke"), strings.Contains(description, "return entry points"):
		c.role = invokes
	case strings.Contains(description, "return"):
		c.role = returns
	}
	return c
}

func (in *interpreter) codeletAt(pc uint64) codelet {
	return in.codelets[sort.Search(len(in.codelets), func(i int) bool { return in.codelets[i].start > pc })-1]
}

// interpreted returns a frame's method, which may be nil, and its caller.
func (v *vm) interpreted(f *unwind.Frame, at position) (*method, position) {
	c := v.interpreter.codeletAt(at.pc)
	switch {
	case c.role == computes:
		return nil, position{}
	case !at.interrupted, c.role == invokes:
	case c.role == enters && (at.pc <= c.pushed+1 || at.fp-at.sp < bytecodeAt):
		return v.entering(f, at, c)
	case !ownsFrame(f, at.fp):
		if c.role == returns {
			return nil, v.returning(f, at)
		}
		return nil, position{}
	}
	m, caller := v.methodOf(f, at.fp), framed(f, at.fp)
	if caller.sp, _ = f.Load(at.fp - senderSPAt); m == nil || at.fp < at.sp {
		return nil, position{}
	}
	if v.heapAt(caller.pc) == nil {
		return m, position{}
	}
	return m, caller
}

// methodOf returns the method of a complete frame, or nil. The frame's place in the bytecode must lie in that method.
func (v *vm) methodOf(f *unwind.Frame, fp uint64) *method {
	address, copied := f.Load(fp - methodAt)
	bytecode, _ := f.Load(fp - bytecodeAt)
	if !copied {
		return nil
	}
	runs := func(m *method) bool { return m != nil && (m.bytecode.size == 0 || m.bytecode.contains(bytecode)) }
	m := v.methodAt(address)
	if m != nil && !runs(m) {
		m.generation = 0 // it is read again
		m = v.methodAt(address)
	}
	if !runs(m) {
		return nil
	}
	return m
}

// ownsFrame reports whether the frame pointer is that of the method that is running, and not yet its caller's.
// The frame holds the address of its locals, or from Java 21 their distance in words.
func ownsFrame(f *unwind.Frame, fp uint64) bool {
	locals, _ := f.Register(r14)
	saved, ok := f.Load(fp - localsAt)
	return ok && (saved == locals || fp+8*saved == locals)
}

// entering handles a frame that is being built. Its caller has left the method in rbx, and its stack pointer in r13.
func (v *vm) entering(f *unwind.Frame, at position, c codelet) (*method, position) {
	address, _ := f.Register(rbx)
	senderSP, _ := f.Register(r13)
	caller := frameless(f, at)
	switch {
	case at.pc > c.pushed+1:
		if caller = framed(f, at.fp); at.fp-at.sp >= senderSPAt {
			senderSP, _ = f.Load(at.fp - senderSPAt)
		}
	case at.pc == c.pushed+1:
		caller = ending(f, at.sp+savedFPAndReturnBytes)
	case at.pc >= c.popped && at.pc < c.pushed:
		caller.pc, _ = f.Register(rax)
	}
	if caller.sp = senderSP; v.heapAt(caller.pc) == nil {
		return nil, position{}
	}
	m := v.methodAt(address)
	if m == nil {
		return nil, position{}
	}
	return m, caller
}

// returning handles a frame that has just been removed. The caller's stack pointer is in rbx, and the return address is
// popped into r13, which until then points into bytecode.
func (v *vm) returning(f *unwind.Frame, at position) position {
	caller := frameless(f, at)
	if pc, _ := f.Register(r13); v.heapAt(pc) != nil {
		caller.pc = pc
	}
	if caller.sp, _ = f.Register(rbx); v.heapAt(caller.pc) == nil {
		return position{}
	}
	return caller
}
