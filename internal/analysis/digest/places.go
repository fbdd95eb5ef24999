package digest

import (
	"fmt"
	"hash/maphash"

	"phased/word"
	"phased/word/profile"
)

// A Place is an instruction: a function's index in the upper half, and the offset into it in the
// lower. Unlike a word, it means the same throughout a profile.
type Place uint64

// At returns the place at an offset into a function.
func At(function, offset int) Place { return Place(function)<<32 | Place(uint32(offset)) }

// Function returns the function's index.
func (p Place) Function() int { return int(p >> 32) }

// Offset returns the distance in bytes from the function's start.
func (p Place) Offset() int { return int(uint32(p)) }

// Places turns words into places.
type Places struct {
	// Functions are the functions seen so far, each whole, so Part is always 0.
	Functions []word.Method

	methods  *word.Table
	named    map[fingerprint]bool // by function, path and build id
	indexes  map[fingerprint]int
	byNumber []numbered
}

// A fingerprint stands for a function as the key of a map, in a twelfth of the room. The chance that any two of a
// million have the same one is under one in ten million.
type fingerprint uint64

var seed = maphash.MakeSeed()

func fingerprintOf[T comparable](value T) fingerprint {
	return fingerprint(maphash.Comparable(seed, value))
}

type numbered struct {
	start   Place
	version uint32 // of the method's number, plus one so that 0 means unknown
}

// Reset forgets all functions, and takes the table of a new profile.
func (ps *Places) Reset(methods *word.Table) {
	*ps = Places{methods: methods, indexes: map[fingerprint]int{}, named: map[fingerprint]bool{}, byNumber: make([]numbered, 1<<16)}
}

// Running returns the place that a sample outside the kernel counts for. If a runtime has named its function, that is
// the function's start, and not the interpreter or the generated code that ran it.
func (ps *Places) Running(s *profile.Sample) Place {
	if len(s.Frames) == 0 || s.Frames[0] == s.At.Method() {
		return ps.Of(s.At)
	}
	if m := ps.methods.Method(s.Frames[0]); m.Origin != word.Native || m.Object == "[jit]" {
		return ps.Of(word.New(s.Frames[0], 0, false))
	}
	return ps.Of(s.At)
}

// Of returns a word's place.
func (ps *Places) Of(w word.Word) Place {
	known := &ps.byNumber[w.Method()]
	if version := ps.methods.Version(w.Method()) + 1; known.version != version {
		*known = numbered{ps.start(w.Method()), version}
	}
	return known.start + Place(w.Offset())
}

func (ps *Places) start(number uint16) Place {
	function := ps.methods.Named(number)
	part := function.Part
	function.Part = 0
	key := fingerprintOf(function)
	index, known := ps.indexes[key]
	if !known {
		index = len(ps.Functions)
		ps.indexes[key], ps.Functions = index, append(ps.Functions, ps.distinguished(function))
	}
	return At(index, part%(1<<16)*word.MethodSize)
}

// distinguished adds a function's offset to its name if another function in the file has that name, as
// overloads do in older traces. Generated code keeps its name, since it is one function compiled again.
// So does a script's function, which has its line.
func (ps *Places) distinguished(function word.Method) word.Method {
	key := fingerprintOf([3]string{function.Function, function.Path, function.BuildID})
	if ps.named[key] && function.Path != "" && function.Origin == word.Native {
		function.Function += fmt.Sprintf(" [%#x]", function.Start)
	}
	ps.named[key] = true
	return function
}
