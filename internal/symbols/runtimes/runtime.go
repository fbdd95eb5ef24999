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

// A Tick is what a runtime is told of a sample before its frames.
type Tick struct {
	TID  int
	Time time.Duration // by CLOCK_MONOTONIC
	Data []uint64      // what BPF read from the heap for this runtime, if anything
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
