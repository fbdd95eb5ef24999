package cpython

import (
	"math"
	"slices"

	"phased/internal/symbols/runtimes"
	"phased/internal/symbols/unwind"
	"phased/word/profile"
)

// maxEntries is MAX_SCRIPT_FRAMES in BPF.
const maxEntries = 512

// A native is a frame of the machine.
type native struct {
	address           uint64
	stack             span // the part that it takes, which is open-ended for the last that was found
	isLoop, isForeign bool // a foreign frame is not the interpreter's: it is an extension's, or a library's
}

// entries are what bpf/python.c lists: pairs of an address and a stamp, innermost first.
type entries []uint64

// cutCall returns the frames that the innermost call of the loop runs, and an address in its frame if that is known.
func (in *interpreter) cutCall(all entries) (call entries, anchor uint64, rest entries) {
	if !in.hasAnchors() {
		return all[:2], 0, all[2:]
	}
	for i := 0; i < len(all); i += 2 {
		if all[i+1] == 0 {
			return all[:i], all[i], all[i+2:]
		}
	}
	return all, 0, nil
}

func (b *build) hasAnchors() bool { return b.minor >= 11 }

func (in *interpreter) Begin(tick runtimes.Tick) { in.tick, in.natives = tick, in.natives[:0] }

// Visit only notes the frame. Which Python frames it runs cannot be told until its callers are known.
func (in *interpreter) Visit(f *unwind.Frame, frames []uint16) ([]uint16, runtimes.Verdict) {
	address, sp := f.PC(f.Arch()), f.SP(f.Arch())
	if !f.Interrupted() {
		address--
	}
	if last := len(in.natives) - 1; last >= 0 {
		in.natives[last].stack.end = sp
	} else if in.tick.Sleeping {
		in.leaf = *f
	}
	n := native{address: address, stack: span{sp, math.MaxUint64}, isLoop: in.isLoop(address)}
	n.isForeign = !n.isLoop && in.space.Methods().Method(in.space.Word(address).Method()).Path != in.path
	in.natives = append(in.natives, n)
	return frames, runtimes.Replaced
}

func (in *interpreter) End(frames []uint16, end profile.StackEnd) ([]uint16, profile.StackEnd) {
	hasLoop := slices.ContainsFunc(in.natives, isLoop)
	listed := entries(in.tick.Data)
	if len(listed) == 0 && in.tick.Sleeping && hasLoop {
		listed = in.listFrames(in.findFrame(in.natives[0].stack.start))
	}
	if len(listed) >= 2 {
		if merged, end, ok := in.merge(frames, listed[:len(listed)&^1], end); ok {
			return merged, end
		}
	}
	for i, n := range in.natives {
		frames = in.space.AppendFrames(frames, n.address, i > 0)
	}
	if hasLoop {
		end = profile.NoRule
	}
	return frames, end
}

func isLoop(n native) bool { return n.isLoop }

// merge puts Python's frames in place of the calls of the loop. It fails if they do not belong to this stack.
//
// The interpreter's other frames are left out where they lie between Python's. They only pass a call on, and
// come and go as the bytecode is specialised.
func (in *interpreter) merge(frames []uint16, listed entries, end profile.StackEnd) ([]uint16, profile.StackEnd, bool) {
	tooDeep, inPython, named := len(listed) >= 2*maxEntries, false, true
	loops := in.countLoops(len(listed)/2, end)
	for i, n := range in.natives {
		var call, rest entries
		var anchor uint64
		if len(listed) > 0 {
			call, anchor, rest = in.cutCall(listed)
		}
		if n.isLoop {
			loops--
		}
		switch {
		case len(listed) == 0 && tooDeep:
			return frames, profile.TooDeep, named // a stale pointer can lead into any long list
		case len(listed) == 0 && n.isLoop: // as under a greenlet, whose frames do not lead on to its parent's
			return frames, profile.NoRule, true
		case anchor != 0 && !n.isForeign && n.stack.holds(anchor), anchor == 0 && n.isLoop:
			// Throwing into a generator links frames that no call of the loop runs.
			if !in.hasAnchors() && loops == 0 && end == profile.Whole {
				call, rest = listed, nil
			}
			frames, named = in.appendFunctions(frames, call, named)
			listed, inPython = rest, true
		case n.isForeign || !n.isLoop && (!inPython || len(listed) == 0):
			frames = in.space.AppendFrames(frames, n.address, i > 0)
		}
	}
	if len(listed) > 0 && end == profile.Whole {
		return nil, 0, false
	}
	// Python's frames are known even where the machine's are not.
	if frames, named = in.appendFunctions(frames, listed, named); !named {
		end = profile.NoRule
	}
	return frames, end, true
}

// countLoops counts the calls of the loop. Where frames can be matched with them only by number, it first removes
// a call that is starting or ending, and so has no frame.
func (in *interpreter) countLoops(frames int, end profile.StackEnd) (loops int) {
	for _, n := range in.natives {
		if n.isLoop {
			loops++
		}
	}
	if !in.hasAnchors() && loops == frames+1 && end == profile.Whole {
		if first := slices.IndexFunc(in.natives, func(n native) bool { return n.isLoop || n.isForeign }); in.natives[first].isLoop {
			in.natives = slices.Delete(in.natives, first, first+1)
			loops--
		}
	}
	return loops
}

// appendFunctions gives a function that has no name the loop's, and then clears named.
func (in *interpreter) appendFunctions(frames []uint16, listed entries, named bool) ([]uint16, bool) {
	for ; len(listed) > 0; listed = listed[2:] {
		if listed[1] == 0 {
			continue
		}
		switch f := in.function(listed[0], listed[1]); {
		case f.Path == "":
			frames, named = in.space.AppendFrames(frames, in.loop.start, true), false
		case !f.isShim:
			frames = append(frames, f.Number(in.space.Methods()))
		}
	}
	return frames, named
}
