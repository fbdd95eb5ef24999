package addrspace

import (
	"path"
	"strconv"
	"time"

	"phased/internal/symbols/object"
	"phased/word"
)

// sliceSize is how many bytes of code count as one method where no function is known.
const sliceSize = 4 << 10

// Word returns the word for the branch at the address, with the taken bit clear. Every address has
// one, mapped or not.
func (s *Space) Word(address uint64) word.Word {
	if s.jit != nil && s.jit.due() {
		s.refreshPerfMap(false)
	}
	if !s.moved.expires.IsZero() && time.Now().After(s.moved.expires) {
		s.forgetComparisons()
	}
	if c := s.words.slot(address); c != nil && c.address == address && s.table.Use(c.word.Method(), c.version) {
		return c.word
	}
	r := s.namingRegion(address)
	method, offset := s.methodAt(address, r)
	w := word.New(s.table.Number(method), offset, false)
	// Do not cache a word for an unmapped address or a stalled file, because either may soon have a better name.
	if r != nil && !s.chain.limiter.Stalled() && (r.file == nil || !r.file.Gone()) {
		s.words.put(cachedWord{address: address, word: w, version: s.table.Version(w.Method())})
	}
	return w
}

// Function returns the bounds of the function that holds the address, if one is known. The end is clipped to the
// mapping.
func (s *Space) Function(address uint64) (start, end uint64, ok bool) {
	r := s.namingRegion(address)
	if r == nil {
		return 0, 0, false
	}
	f, inFile, ok := s.functionAt(address, r, (*object.File).Bounds)
	if inFile {
		f.Start, f.End = f.Start+r.bias(), f.End+r.bias()
	}
	if !ok || f.Start < r.Start || f.Start > address {
		return 0, 0, false
	}
	return f.Start, min(f.End, r.End), true
}

// functionAt finds the function at an address in r. Even if ok is false, inFile tells whether the code there is
// identified by file offset rather than by address.
func (s *Space) functionAt(address uint64, r *region, find func(*object.File, uint64, object.Root, string) (object.Function, bool)) (f object.Function, inFile, ok bool) {
	if file := s.file(r); file != nil && r.isELF {
		f, ok = find(file, address-r.bias(), &s.chain, r.Path)
		return f, true, ok
	}
	if s.jit == nil {
		s.jit = new(perfMap)
	}
	s.refreshPerfMap(true)
	f, ok = s.jit.functionAt(address)
	return f, !ok && !r.generated(), ok
}

// methodAt returns the method that holds an address in r, which may be nil, and the offset into it.
func (s *Space) methodAt(address uint64, r *region) (m word.Method, offset uint16) {
	var f object.Function
	var inFile, known bool
	m.Object = "[unknown]"
	if r != nil {
		f, inFile, known = s.functionAt(address, r, (*object.File).Function)
		m.Object = "[jit]"
	}
	position := address
	if inFile {
		position -= r.bias()
		m.Object, m.Path, m.BuildID = s.objectName(r), r.Path, r.BuildID
	}
	if !known {
		f.Start = position &^ (sliceSize - 1)
	}
	if f.Name == "" {
		f.Name = m.Object + "+0x" + strconv.FormatUint(f.Start, 16)
	}
	m.Function, m.Start, m.Part = f.Name, f.Start, int((position-f.Start)/word.MethodSize)
	return m, uint16((position - f.Start) % word.MethodSize)
}

// objectName returns the base name of r's file, or its path if the process maps another of that name.
func (s *Space) objectName(r *region) string {
	if r.object != "" {
		return r.object
	}
	base := path.Base(r.Path)
	r.object = base
	for i := range s.regions {
		switch other := &s.regions[i]; {
		case other != r && other.Path == r.Path && other.object != "":
			r.object = other.object
			return r.object
		case other.Path != r.Path && path.Base(other.Path) == base && other.bias() != r.bias() && (r.Inode == 0 || other.Inode != r.Inode):
			r.object = r.Path
		}
	}
	return r.object
}

func (s *Space) refreshPerfMap(newCode bool) {
	if s.jit.refresh(s.chain, newCode) {
		s.words.clear()
	}
}
