package unwind

import (
	"slices"
	"strings"
)

// A Rule says how to restore the caller's registers at one address.
type Rule struct {
	cfa       location // the canonical frame address: the caller's stack pointer
	saved     []location
	link      uint8 // the register that has the return address once the others are restored
	outermost bool
	// The caller was interrupted, so its address is that of an instruction yet to run.
	interrupted bool
	// The frame pointer leads to the caller, which may be on another stack.
	followsFramePointer bool
	isGo                bool
}

// A location says where a register's value is.
type location struct {
	kind       locationKind
	register   uint8 // the one that is restored
	base       uint8
	offset     int32
	expression string
}

type locationKind uint8

const (
	unchanged locationKind = iota
	undefined
	atCFA        // in memory, at the CFA plus offset
	isCFA        // the CFA plus offset
	isRegister   // base plus offset
	atExpression // in memory, at the expression's value
	isExpression
)

// Outermost is the rule of a function that has no caller.
var Outermost = &Rule{outermost: true}

// StackSwitch is the rule of a function of Go's runtime that moves to another stack.
var StackSwitch = &Rule{followsFramePointer: true}

// IsOutermost reports whether a frame with this rule, which may be nil, ends its stack.
func (r *Rule) IsOutermost() bool { return r != nil && r.outermost }

// IsSignal reports whether a frame with this rule, which may be nil, lies on top of one that was interrupted.
func (r *Rule) IsSignal() bool { return r != nil && r.interrupted }

// reusesFramePointer reports whether a function has saved that register, but not to point to its frame with it.
// On arm64, and in Go, it serves nothing else.
func (r *Rule) reusesFramePointer(a *Arch) bool {
	return r != nil && a == X86 && !r.isGo && !r.interrupted && r.cfa.kind == isRegister && r.cfa.base == a.sp &&
		slices.ContainsFunc(r.saved, func(l location) bool { return l.register == a.fp })
}

// GoRule returns the rule at an address where a Go function has moved the stack pointer by frameSize.
// Injected says that the runtime made the call up, to preempt a goroutine or to have it panic.
func (a *Arch) GoRule(frameSize int32, injected bool) *Rule {
	r := &Rule{cfa: location{kind: isRegister, base: a.sp, offset: frameSize}, link: a.link, interrupted: injected, isGo: true}
	save := func(register uint8, offset int32) {
		r.saved = append(r.saved, location{kind: atCFA, register: register, offset: offset})
	}
	switch {
	case a == X86:
		r.cfa.offset += 8
		if save(a.link, -8); frameSize > 0 {
			save(a.fp, -16)
		}
	case frameSize > 0 && injected: // the interrupted function's link register lies under its stack
		r.cfa.offset, r.link = frameSize+16, arm64PC
		save(arm64PC, -16-frameSize)
		save(a.fp, -24-frameSize)
		save(a.link, -16)
	case frameSize > 0:
		save(a.link, -frameSize)
		save(a.fp, -8-frameSize)
	}
	return r
}

// SignalCodeSize is how much code [Arch.SignalRule] needs.
const SignalCodeSize = 9

// SignalRule returns the rule of the trampoline that a signal handler returns to, or nil if the code is
// not that. Neither musl nor the vDSO of arm64 has a table for it.
func (a *Arch) SignalRule(code []byte) *Rule {
	if !strings.HasPrefix(string(code), a.signalReturn) {
		return nil
	}
	r := &Rule{cfa: location{kind: isRegister, base: a.sp}, link: a.pc(), interrupted: true}
	for i, register := range a.signalOrder {
		r.saved = append(r.saved, location{kind: atCFA, register: register, offset: a.signalOffset + 8*int32(i)})
	}
	return r
}

// A failure is why a caller's registers could not be restored.
type failure uint8

const (
	none      failure = iota
	badRule           // it needs a register that is not known, or leads nowhere
	notCopied         // it needs memory beyond the copy
)

// apply restores the caller's registers in place of the thread's.
func (r *Rule) apply(a *Arch, t *Thread) failure {
	cfa, ok := r.frameAddress(a, t)
	if !ok {
		return badRule
	}
	sp, knowsSP := t.get(a.sp)
	var restored [registers]uint64
	var known uint64
	for i := range r.saved {
		l := &r.saved[i]
		value, ok := l.value(t, cfa)
		switch fp, knowsFP := t.get(a.fp); {
		case l.kind == atExpression && l.register == a.fp && !r.interrupted && knowsFP && fp >= cfa:
			value, ok = fp, true // a function that aligns its stack has restored it, and gcc's table does not say so
		case ok:
		case l.kind == atCFA && knowsSP && cfa+uint64(l.offset) < sp && l.register != r.link:
			value, ok = t.get(l.register) // an epilogue has popped it, and the table does not say so
		case l.register == r.link:
			return notCopied
		}
		if restored[i] = value; ok {
			known |= 1 << i
		}
	}
	t.Set(a.sp, cfa)
	for i := range r.saved {
		if register := r.saved[i].register; known>>i&1 != 0 {
			t.Set(register, restored[i])
		} else {
			t.known &^= 1 << register
		}
	}
	address, ok := t.get(r.link)
	if !ok || knowsSP && cfa < sp && !r.interrupted {
		return badRule
	}
	t.known &^= 1 << r.link // the caller's own return address is not there
	t.Set(a.pc(), a.plain(address))
	return none
}

func (r *Rule) frameAddress(a *Arch, t *Thread) (uint64, bool) {
	if _, knowsSP := t.get(a.sp); knowsSP || r.cfa.kind != isRegister || r.cfa.base != a.sp {
		return r.cfa.value(t, 0)
	}
	// On arm64 a frame pointer does not give the caller's stack pointer. The caller's own frame pointer
	// points to where it saved the one before, which places its frame as well.
	fp, ok := t.get(a.fp)
	for _, l := range r.saved {
		if l.register == a.fp && l.kind == atCFA {
			return fp - uint64(l.offset), ok
		}
	}
	return 0, false
}

func (l *location) value(t *Thread, cfa uint64) (uint64, bool) {
	switch l.kind {
	case atCFA:
		return t.load(cfa + uint64(l.offset))
	case isCFA:
		return cfa + uint64(l.offset), true
	case isRegister:
		value, ok := t.get(l.base)
		return value + uint64(l.offset), ok
	case isExpression:
		return evaluate(l.expression, t, cfa)
	case atExpression:
		if address, ok := evaluate(l.expression, t, cfa); ok {
			return t.load(address)
		}
	}
	return 0, false
}

// plain removes the signature that arm64 may keep in the top of a return address.
func (a *Arch) plain(address uint64) uint64 {
	if a == ARM64 {
		return address & (1<<48 - 1)
	}
	return address
}
