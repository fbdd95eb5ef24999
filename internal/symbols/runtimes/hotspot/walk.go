package hotspot

import (
	"phased/internal/symbols/runtimes"
	"phased/internal/symbols/unwind"
)

// A position is a frame's registers. A frame pointer that is not known is 0.
type position struct {
	pc, sp, fp  uint64
	interrupted bool
}

// walk goes on until it leaves generated code.
func (v *vm) walk(f *unwind.Frame, at position, frames []uint16) ([]uint16, runtimes.Verdict) {
	// Code may push things that its frame size does not count. An old return address can then be taken for the true one,
	// but it does not lead on to two more.
	const confirmations = 2
	v.steps = v.steps[:0]
	for len(v.steps) < unwind.MaxFrames && len(frames) <= unwind.MaxFrames {
		var caller position
		frames, caller = v.step(f, at, frames)
		v.steps = append(v.steps, len(frames))
		if caller.sp < at.sp || caller.sp == at.sp && !at.interrupted {
			break
		}
		if v.heapAt(caller.pc) == nil {
			if at.pc != v.callStub && len(v.steps) > 1 && !v.isUpcall(at.pc) {
				break
			}
			f.Return(caller.pc, caller.sp, caller.fp)
			return frames, runtimes.Replaced | runtimes.Unwound
		}
		if v.isReturnBarrier(caller.pc) {
			return frames, runtimes.Replaced | runtimes.Lost
		}
		at = caller
	}
	return frames[:v.steps[max(0, len(v.steps)-1-confirmations)]], runtimes.Replaced | runtimes.Lost
}

// step appends a frame's methods, and returns its caller, or the zero position.
func (v *vm) step(f *unwind.Frame, at position, frames []uint16) ([]uint16, position) {
	if at.pc == v.callStub {
		return frames, framed(f, at.fp)
	}
	if v.isInterpreter(at.pc) {
		m, caller := v.interpreted(f, at)
		if m != nil && !m.hidden {
			frames = append(frames, m.Number(v.table))
		}
		return frames, caller
	}
	s := v.siteAt(at.pc, at.interrupted)
	if s != nil && !at.interrupted && s.blob.isDeoptHandler(at.pc) {
		b := s.blob
		pc, _ := f.Load(at.sp + b.originalPC)
		if s = v.siteAt(pc, false); s != nil && s.blob.blobIdentity != b.blobIdentity {
			s = nil
		}
	}
	if s == nil || !at.interrupted && !s.isReturn {
		return frames, position{}
	}
	for _, m := range s.methods {
		frames = append(frames, m.Number(v.table))
	}
	if s.blob.kind != compiled {
		return frames, v.stubCaller(f, at, s)
	}
	if caller := fixedFrame(f, at, s); v.heapAt(caller.pc) != nil {
		return frames, caller
	}
	return frames, position{}
}

// ending returns the caller of a frame that ends at an address, with the caller's frame pointer and the return address.
func ending(f *unwind.Frame, end uint64) position {
	fp, hasFP := f.Load(end - 16)
	if pc, ok := f.Load(end - 8); ok && hasFP {
		return position{pc: pc, sp: end, fp: fp}
	}
	return position{}
}

// framed returns the caller of a frame that keeps a frame pointer.
func framed(f *unwind.Frame, fp uint64) position { return ending(f, fp+savedFPAndReturnBytes) }

// frameless returns the caller of code that has only the return address on the stack.
func frameless(f *unwind.Frame, at position) position {
	if pc, ok := f.Load(at.sp); ok {
		return position{pc: pc, sp: at.sp + 8, fp: at.fp}
	}
	return position{}
}

// fixedFrame returns the caller of a frame whose size is its blob's.
func fixedFrame(f *unwind.Frame, at position, s *site) position {
	caller := ending(f, at.sp+s.blob.frameSize)
	switch {
	case !at.interrupted:
	case at.sp%16 != 0 || s.blob.frameSize == 0: // frames are aligned, so this one has not been built or has been removed
		return frameless(f, at)
	case s.stage == fpOnTop:
		return ending(f, at.sp+savedFPAndReturnBytes)
	case s.stage == fpUnsaved:
		caller.fp = at.fp
	}
	return caller
}

// stubCaller finds the caller of one of the VM's routines. Few of them say what their frames are like.
func (v *vm) stubCaller(f *unwind.Frame, at position, s *site) position {
	b := s.blob
	switch {
	case b.kind == dispatcher:
		return frameless(f, at)
	case b.kind == adapter: // only these callers do not need their stack pointer
		if caller := frameless(f, at); caller.pc == v.callStub || v.isInterpreter(caller.pc) {
			return caller
		}
		return position{}
	case b.kind == deoptimiser: // its interpreted frames may not have been filled in yet
		if caller := ending(f, at.sp+b.frameSize); !at.interrupted && !v.isInterpreter(caller.pc) {
			return caller
		}
		return position{}
	case b.frameSize != 0 && !at.interrupted:
		if caller := ending(f, at.sp+b.frameSize); v.heapAt(caller.pc) != nil {
			return caller
		}
	}
	for _, caller := range [...]position{framed(f, at.fp), fixedFrame(f, at, s), frameless(f, at), ending(f, at.sp+savedFPAndReturnBytes)} {
		if caller.sp > at.sp && v.calls(caller.pc, b) {
			return caller
		}
	}
	// Native code calls the stubs that enter Java, which keep a frame pointer.
	if caller := framed(f, at.fp); !at.interrupted && v.isUpcall(at.pc) {
		return caller
	}
	return position{}
}

// calls reports whether a return address follows a call into a blob.
func (v *vm) calls(pc uint64, b *blob) bool {
	if v.isInterpreter(pc) {
		callee, _ := callBefore(pc, v.interpreter.code)
		return b.contains(callee)
	}
	s := v.siteAt(pc, false)
	return s != nil && b.contains(s.callee)
}

// isUpcall reports whether an address is in a stub through which foreign functions call Java.
func (v *vm) isUpcall(pc uint64) bool {
	s := v.siteAt(pc, false)
	return s != nil && s.blob.kind == upcall
}

// isReturnBarrier reports whether a frame returns to the stub that brings a virtual thread's outer frames back from the
// heap. No call comes before it.
func (v *vm) isReturnBarrier(pc uint64) bool {
	if v.isInterpreter(pc) {
		return false
	}
	s := v.siteAt(pc, false)
	return s != nil && s.blob.kind == stub && !s.isReturn
}
