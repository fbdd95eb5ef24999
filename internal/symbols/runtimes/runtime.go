// Package runtimes is what a language's runtime must provide for its programs' own functions to be frames.
// Each runtime is a folder below this one.
//
// All that a runtime reads belongs to the target, and may have been freed or moved since the tick. So it bounds each
// walk and each string, checks an object's type before and after reading it, and gives a name that is true or none.
package runtimes

import (
	"time"

	"phased/internal/symbols/addrspace"
	"phased/internal/symbols/unwind"
	"phased/word/profile"
)

// A Runtime names the frames of one process.
type Runtime interface {
	// String returns the runtime and its version, such as "python 3.11".
	String() string
	// Begin starts a stack.
	Begin(Tick)
	// Visit is called for each frame of the machine, innermost first. If the frame runs functions of the program, it
	// appends their method numbers, innermost first. The verdict says what else becomes of the frame.
	Visit(f *unwind.Frame, frames []uint16) ([]uint16, Verdict)
}

// A HeapRuntime keeps its frames on the heap, where BPF lists them at the tick.
type HeapRuntime interface {
	Runtime
	// Layout returns the offsets that the BPF program needs, as the bytes of its struct.
	Layout() []byte
	// End is called after the last visit, with how the walk ended. It may append frames and change the ending.
	End(frames []uint16, end profile.StackEnd) ([]uint16, profile.StackEnd)
	// Fork returns the runtime of a child process, for which BPF lists frames from the first tick.
	Fork(*addrspace.Space) Runtime
}

// A Tick is what a runtime is told of a sample before its frames.
type Tick struct {
	TID  int
	Time time.Duration // by CLOCK_MONOTONIC
	Data []uint64      // what BPF read from the heap for this runtime, if anything

	// Sleeping says that the thread has not run since its stack was copied, so its frames on the heap can be read now.
	// The caller must drop the stack if the thread has run by the time that the walk ends.
	Sleeping bool
}

// A Verdict is a set of flags about a frame of the machine. With none, it keeps its native name and is unwound as usual.
type Verdict uint8

// These are the flags of a verdict.
const (
	Replaced Verdict = 1 << iota // the frame's native name is left out
	Unwound                      // Visit has moved the frame on to its caller
	Lost                         // the callers cannot be known, so the stack is cut short here
	Unnamed                      // a function here could not be named, so the stack is not whole
)

// A Recogniser returns the runtime that a library holds, or nil. An error says why one that it holds cannot be read,
// as when its version is unknown.
type Recogniser func(*addrspace.Space, addrspace.Library) (Runtime, error)
