package unwind

import (
	"sync"

	"phased/word/profile"
)

// MaxFrames bounds the frames of a stack. The outer ones of a deeper stack are left out.
const MaxFrames = 1024

// Code is what a walk needs to know about a process's code.
type Code interface {
	// Rule returns the rule at an address, or nil if it has none. Mapped is false if no code is there.
	Rule(address uint64) (rule *Rule, mapped bool)
	// CallBefore reports whether an address can be a return address. If the instruction before it is a
	// direct call, it also gives the callee.
	CallBefore(address uint64) (callee uint64, ok bool)
	// InferredRule returns the rule that the code itself implies where it will run next, or nil.
	InferredRule(next uint64, isCaller bool) *Rule
	// FrameSize returns how far the frame pointer lies above the stack pointer where the code will run next.
	FrameSize(next uint64) (size uint64, ok bool)
	// Function returns the bounds of the function at an address, if they are known.
	Function(address uint64) (start, end uint64, ok bool)
}

// A Walker walks the stacks of one architecture.
type Walker struct {
	Arch *Arch
	Code Code
	// Visit, if set, is shown each frame. It may move the frame on to its caller, or end the walk.
	Visit func(f *Frame, address uint64) (moved, lost bool)
}

// frames saves an allocation in each walk. Showing a frame to Visit moves it to the heap.
var frames = sync.Pool{New: func() any { return new(Frame) }}

// Walk appends an address in each frame's function, innermost first. A caller's lies in its call.
func (w Walker) Walk(t *Thread, addresses []uint64) ([]uint64, profile.StackEnd) {
	f := frames.Get().(*Frame)
	defer frames.Put(f)
	*f = Frame{Thread: *t, arch: w.Arch, interrupted: true}
	for range MaxFrames {
		address := w.address(f)
		rule, mapped := w.Code.Rule(address)
		if !mapped || !w.isGenuine(f, rule) {
			return addresses, profile.NoRule
		}
		addresses = append(addresses, address)
		if w.Visit != nil {
			if moved, lost := w.Visit(f, address); lost {
				return addresses, profile.NoRule
			} else if moved {
				continue
			}
		}
		if rule.IsOutermost() {
			return addresses, profile.Whole
		}
		if end, ok := w.step(f, rule, confirmations); !ok {
			return addresses, end
		}
	}
	return addresses, profile.TooDeep
}

// isGenuine reports whether a frame was interrupted, has made a call, or is one that the kernel made for a signal.
// A table can be wrong, and a coroutine's first function returns to an address that no call left.
func (w Walker) isGenuine(f *Frame, rule *Rule) bool {
	if f.interrupted || rule.IsSignal() {
		return true
	}
	_, ok := w.Code.CallBefore(f.PC(w.Arch))
	return ok
}

func (w Walker) address(f *Frame) uint64 {
	if f.interrupted {
		return f.PC(w.Arch)
	}
	return f.PC(w.Arch) - 1
}

// Trim appends the addresses of a chain that the kernel found by frame pointers, as far as it can be trusted.
// Beyond code that keeps no frame pointer, it goes on into whatever that register points to.
func (w Walker) Trim(chain, addresses []uint64) ([]uint64, profile.StackEnd) {
	var f Frame
	for i, address := range chain {
		f.Set(w.Arch.pc(), w.Arch.plain(address))
		f.interrupted = i == 0
		rule, mapped := w.Code.Rule(w.address(&f))
		if !mapped || !w.isGenuine(&f, rule) {
			break
		}
		if addresses = append(addresses, w.address(&f)); rule.IsOutermost() {
			return addresses, profile.Whole
		}
		if rule.reusesFramePointer(w.Arch) {
			break
		}
	}
	return addresses, profile.NoRule
}

// step moves to the caller's frame, or says why there is none. A guess must lead on to so many more frames.
func (w Walker) step(f *Frame, rule *Rule, confirm int) (profile.StackEnd, bool) {
	switch {
	case rule == nil:
		return w.guess(f, confirm)
	case rule.followsFramePointer:
		if fp, ok := f.get(w.Arch.fp); ok && fp == 0 {
			return profile.Whole, false
		}
		return profile.TooDeep, w.followFramePointer(f)
	}
	// A blocked thread shows no frame pointer, so that is known only once a frame has saved it.
	if _, known := f.get(w.Arch.fp); !known && rule.cfa.kind == isRegister && rule.cfa.base == w.Arch.fp {
		if size, ok := w.Code.FrameSize(f.PC(w.Arch)); ok {
			f.Set(w.Arch.fp, f.SP(w.Arch)+size)
		}
	}
	failed := rule.apply(w.Arch, &f.Thread)
	if f.interrupted, f.chained = rule.interrupted, false; failed == notCopied {
		return profile.TooDeep, false
	}
	return profile.NoRule, failed == none
}

const (
	// A stale value can pass for one return address, but it seldom leads on to two more.
	confirmations = 2
	// searched is how many words of a frame with no rule are searched for its return address.
	searched = 32
)

// guess finds the caller of code that has no rule. It tries the surest ways first.
func (w Walker) guess(f *Frame, confirm int) (profile.StackEnd, bool) {
	if len(f.Stack[0].Bytes) == 0 {
		return profile.TooDeep, false
	}
	if rule := w.Code.InferredRule(f.PC(w.Arch), !f.interrupted); rule != nil {
		return w.step(f, rule, confirm)
	}
	fp, _ := f.get(w.Arch.fp)
	if f.chained {
		if _, copied := f.load(fp); !copied && fp > f.Stack[0].Start && fp-f.Stack[0].Start < 1<<20 {
			return profile.TooDeep, false
		}
		if caller := *f; w.followOwnFramePointer(&caller) {
			*f = caller
			return 0, true
		}
	}
	for _, way := range [...]func(Walker, *Frame) bool{Walker.findDirectCall, Walker.followOwnFramePointer, Walker.returnAtOnce} {
		if caller := *f; way(w, &caller) && w.leadsOn(caller, confirm) {
			*f = caller
			return 0, true
		}
	}
	return profile.NoRule, false
}

// leadsOn reports whether a frame has so many callers, or else is near the end of its stack.
func (w Walker) leadsOn(f Frame, callers int) bool {
	for range callers {
		rule, _ := w.Code.Rule(w.address(&f))
		if rule.IsOutermost() {
			return true
		}
		if _, ok := w.step(&f, rule, 0); !ok {
			return false
		}
		if rule, _ = w.Code.Rule(w.address(&f)); !w.isGenuine(&f, rule) {
			return false
		}
	}
	return true
}

// findDirectCall looks for a return address that follows a call of this very function. If there are two that
// differ, one is left from an earlier call, and nothing tells which.
func (w Walker) findDirectCall(f *Frame) bool {
	start, _, ok := w.Code.Function(w.address(f))
	sp, knowsSP := f.get(w.Arch.sp)
	if !ok || !knowsSP || w.Arch != X86 {
		return false
	}
	fp, _ := f.get(w.Arch.fp)
	var found, foundAt uint64
	for slot := sp; slot < sp+8*searched && slot != fp; slot += 8 {
		address, _ := f.load(slot)
		switch callee, _ := w.Code.CallBefore(address); {
		case callee != start || address == found:
		case found != 0:
			return false
		default:
			found, foundAt = address, slot
		}
	}
	return found != 0 && w.returnTo(f, found, foundAt+8)
}

// returnAtOnce takes the function to have left its return address where its caller put it.
func (w Walker) returnAtOnce(f *Frame) bool {
	sp, ok := f.get(w.Arch.sp)
	if w.Arch == ARM64 {
		return ok && f.interrupted && w.returnTo(f, f.values[w.Arch.link], sp)
	}
	address, _ := f.load(sp)
	return ok && w.returnTo(f, address, sp+8)
}

// followOwnFramePointer takes the frame pointer for this function's, if it points further up this stack.
func (w Walker) followOwnFramePointer(f *Frame) bool {
	fp, _ := f.get(w.Arch.fp)
	sp, ok := f.get(w.Arch.sp)
	return (fp+8 >= sp || !ok) && !w.isFramelessLeaf(f) && w.followFramePointer(f)
}

// isFramelessLeaf reports whether the return address is only in arm64's link register. A function that has
// made a call since it began has an address of its own there.
func (w Walker) isFramelessLeaf(f *Frame) bool {
	if w.Arch != ARM64 || !f.interrupted {
		return false
	}
	link := w.Arch.plain(f.values[w.Arch.link])
	saved, _ := f.load(f.values[w.Arch.fp] + 8)
	start, end, known := w.Code.Function(f.PC(w.Arch))
	_, isCall := w.Code.CallBefore(link)
	return known && isCall && (link <= start || link > end) && link != w.Arch.plain(saved)
}

func (w Walker) followFramePointer(f *Frame) bool {
	fp, ok := f.get(w.Arch.fp)
	next, _ := f.load(fp)
	address, copied := f.load(fp + 8)
	if !ok || !copied || fp%8 != 0 || next == fp || !w.returnTo(f, address, fp+16) {
		return false
	}
	if f.Set(w.Arch.fp, next); w.Arch == ARM64 {
		f.known &^= 1 << w.Arch.sp
	}
	f.chained = true
	return true
}

func (w Walker) returnTo(f *Frame, address, sp uint64) bool {
	address = w.Arch.plain(address)
	f.Set(w.Arch.pc(), address)
	f.Set(w.Arch.sp, sp)
	f.interrupted, f.chained = false, false
	rule, mapped := w.Code.Rule(w.address(f))
	return mapped && w.isGenuine(f, rule)
}
