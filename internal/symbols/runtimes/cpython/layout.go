package cpython

import (
	"errors"
	"fmt"

	"phased/internal/symbols/runtimes"
)

// A layout says where a CPython keeps its threads and frames. It is struct python_layout in BPF. All but the first
// field are offsets.
type layout struct {
	Interpreters                        uint64 // the address of the head of their list
	InterpreterNext, InterpreterThreads uint16
	ThreadNext, ThreadID, ThreadFrame   uint8
	// In 3.11 and 3.12, ThreadFrame leads to a _PyCFrame on the machine's stack. Otherwise these are 0.
	CFrameFrame, CFramePrevious uint8
	// From 3.12, each call of the loop starts with a frame that the machine's stack owns. Before, FrameOwner is 0.
	FramePrevious, FrameCode, FrameOwner uint8
	CodeName, CodeFile, CodeLine         uint8 // the name is the last of them
	TextLength, TextState, TextKindBit   uint8
	ASCIISize, CompactSize               uint8 // of the header of a string
	_                                    [4]byte
}

// A build is what differs between interpreters.
type build struct {
	layout
	minor                int
	objectType, typeName int // offsets
}

// unpublished holds the layouts of the versions that have no _Py_DebugOffsets. Interpreters is an offset into _PyRuntime.
var unpublished = map[int]layout{
	9: heapFrames, 10: heapFrames,
	11: {
		Interpreters: 40, InterpreterThreads: 16, ThreadNext: 8, ThreadID: 152, ThreadFrame: 56, CFrameFrame: 8, CFramePrevious: 16,
		FramePrevious: 48, FrameCode: 32, CodeName: 128, CodeFile: 112, CodeLine: 72,
		TextLength: 16, TextState: 32, TextKindBit: 2, ASCIISize: 48, CompactSize: 72,
	},
	12: {
		Interpreters: 40, InterpreterThreads: 72, ThreadNext: 8, ThreadID: 136, ThreadFrame: 56, CFramePrevious: 8,
		FramePrevious: 8, FrameOwner: 70, CodeName: 128, CodeFile: 112, CodeLine: 68,
		TextLength: 16, TextState: 32, TextKindBit: 2, ASCIISize: 40, CompactSize: 56,
	},
}

var heapFrames = layout{
	Interpreters: 32, InterpreterThreads: 8, ThreadNext: 8, ThreadID: 176, ThreadFrame: 24,
	FramePrevious: 24, FrameCode: 32, CodeName: 112, CodeFile: 104, CodeLine: 40,
	TextLength: 16, TextState: 32, TextKindBit: 2, ASCIISize: 48, CompactSize: 72,
}

// published says which word of _Py_DebugOffsets starts each of its parts. The parts grow from version to version.
var published = map[int]struct{ thread, frame, code, object, text int }{
	13: {thread: 19, frame: 28, code: 34, object: 44, text: 67},
	14: {thread: 22, frame: 31, code: 39, object: 50, text: 77},
}

var errUnreadable = errors.New("its memory cannot be read")

// readBuild describes the interpreter whose _PyRuntime is at an address.
func readBuild(m runtimes.Memory, minor int, runtime uint64) (build, error) {
	if l, ok := unpublished[minor]; ok {
		l.Interpreters += runtime
		return build{layout: l, minor: minor, objectType: 8, typeName: 24}, nil
	}
	at, ok := published[minor]
	if !ok {
		return build{}, fmt.Errorf("python 3.%d is not one of the known versions, 3.9 to 3.14", minor)
	}
	offsets := runtimes.Read(m, runtime, 8*(at.text+4))
	if offsets == nil {
		return build{}, errUnreadable
	}
	word := func(index int) uint64 { return offsets.Uint64(8 * index) }
	fits := int(word(1)>>16) == 3<<8|minor && word(8)|word(9) < 1<<16
	small := func(index int) uint8 {
		fits = fits && word(index) < 1<<8
		return uint8(word(index))
	}
	b := build{minor: minor, objectType: int(small(at.object + 1)), typeName: int(small(at.object + 3)), layout: layout{
		Interpreters: runtime + word(5), InterpreterNext: uint16(word(8)), InterpreterThreads: uint16(word(9)),
		ThreadNext: small(at.thread + 2), ThreadFrame: small(at.thread + 4), ThreadID: small(at.thread + 5),
		FramePrevious: small(at.frame + 1), FrameCode: small(at.frame + 2), FrameOwner: small(at.frame + 5),
		CodeFile: small(at.code + 1), CodeName: small(at.code + 3), CodeLine: small(at.code + 5),
		TextState: small(at.text + 1), TextLength: small(at.text + 2), ASCIISize: small(at.text + 3), TextKindBit: 2,
	}}
	b.CompactSize = b.ASCIISize + 16
	if freeThreaded := word(2) != 0; freeThreaded && minor >= 14 {
		b.TextKindBit = 8
	}
	if !fits || b.FrameOwner == 0 || max(b.CodeFile, b.CodeLine) >= b.CodeName || b.TextLength >= b.TextState {
		return build{}, fmt.Errorf("this build of python 3.%d has a layout that is not known", minor)
	}
	return b, nil
}
