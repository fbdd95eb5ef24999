// Package cpython names the frames of CPython 3.9 to 3.14.
//
// _PyRuntime lists the interpreters, and each of those its thread states. A thread state leads to the innermost frame,
// and a frame to its caller and to its code object, which has a name, a file and a first line. Up to 3.10, each frame is
// run by its own call of the interpreter's loop, _PyEval_EvalFrameDefault. From 3.11 one call runs many.
//
// Frames are on the heap, so bpf/python.c lists them at the tick. Code objects are read later.
package cpython

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"phased/internal/symbols/addrspace"
	"phased/internal/symbols/runtimes"
	"phased/internal/symbols/unwind"
)

// An interpreter is the CPython of one process.
type interpreter struct {
	heap
	space  *addrspace.Space
	parent *heap // of the process that forked this one, if any
	*code
	*names

	tick     runtimes.Tick
	states   []threadState // as they were at statesAt
	statesAt time.Duration
	natives  []native
	leaf     unwind.Frame // of a sleeping thread
}

// Recognise is a [runtimes.Recogniser].
func Recognise(space *addrspace.Space, library addrspace.Library) (runtimes.Runtime, error) {
	if library.Symbol("PyEval_EvalFrameEx") == 0 || library.Symbol("PyCode_Type") == 0 {
		return nil, nil
	}
	b, err := identify(space, library)
	if errors.Is(err, errUnreadable) { // as when the process has ended
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &interpreter{heap: heap{space, b}, space: space, code: findCode(space, library), names: new(names)}, nil
}

func identify(m runtimes.Memory, library addrspace.Library) (build, error) {
	runtime := library.Symbol("_PyRuntime")
	// Py_Version is new in 3.11. Earlier versions are told by the functions that they added.
	switch version := library.Symbol("Py_Version"); {
	case runtime == 0 || library.Symbol("PyFrame_GetCode") == 0:
		return build{}, errors.New("its python is older than 3.9")
	case version != 0:
		if number := runtimes.Read(m, version, 4); number != nil {
			return readBuild(m, int(number[2]), runtime)
		}
		return build{}, errUnreadable
	case library.Symbol("Py_NewRef") != 0:
		return readBuild(m, 10, runtime)
	}
	return readBuild(m, 9, runtime)
}

func (in *interpreter) String() string { return fmt.Sprintf("python 3.%d", in.minor) }

func (in *interpreter) Layout() []byte {
	encoded, _ := binary.Append(nil, binary.LittleEndian, in.layout) // fails only for types of no fixed size
	return encoded
}

// Fork shares the names, which hold in any process because each is kept under its stamp.
func (in *interpreter) Fork(space *addrspace.Space) runtimes.Runtime {
	parent := in.heap
	return &interpreter{heap: heap{space, in.build}, space: space, parent: &parent, code: in.code, names: in.names}
}
