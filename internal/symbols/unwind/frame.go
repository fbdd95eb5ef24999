package unwind

// A Frame is a place in a walk. Its exported methods are for a runtime, which knows the frames of its generated code.
type Frame struct {
	Thread
	arch        *Arch
	interrupted bool // its address is of an instruction yet to run, and not a return address
	chained     bool // it was reached by a frame pointer
}

// Arch returns the frame's architecture.
func (f *Frame) Arch() *Arch { return f.arch }

// Interrupted reports whether the frame's PC is that of an instruction yet to run, and not a return address.
func (f *Frame) Interrupted() bool { return f.interrupted }

// Register returns the value of a register in this frame, by its DWARF number, if that is known.
func (f *Frame) Register(number uint8) (uint64, bool) { return f.get(number) }

// FP returns the frame pointer, if that is known.
func (f *Frame) FP() (uint64, bool) { return f.get(f.arch.fp) }

// Load returns a word of the stack as it was at the tick, if it was copied.
func (f *Frame) Load(address uint64) (uint64, bool) { return f.load(address) }

// Return moves to the caller's frame. Its other registers are no longer known.
func (f *Frame) Return(pc, sp, fp uint64) {
	f.known, f.interrupted, f.chained = 0, false, false
	f.Set(f.arch.pc(), f.arch.plain(pc))
	f.Set(f.arch.sp, sp)
	f.Set(f.arch.fp, fp)
}
