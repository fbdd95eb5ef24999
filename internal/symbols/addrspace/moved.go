package addrspace

import (
	"bytes"
	"slices"
	"time"

	"phased/internal/symbols/object"
)

const (
	maxOriginals   = 64
	comparedSize   = 4 << 10
	maxComparisons = 1 << 16
	comparisonTTL  = 250 * time.Millisecond // how long a comparison of writable memory stays valid
)

// movedCode finds the code that a process has copied from a file to other memory at the same address,
// as some do to get huge pages. A JIT compiler may use such an address too, so the bytes are compared.
type movedCode struct {
	originals []region // ranges where a file's code belongs but is not mapped from the file; the newest is last
	searched  bool     // findOriginals has run, to find code that was moved before the space was made

	same     map[comparison]bool
	lastSame bool      // the result of the last comparison, which is reused when memory cannot be read
	expires  time.Time // zero if the comparisons hold until the next mapping
}

// A comparison identifies a piece of memory by its start, and the original that it was compared with by its bias.
type comparison struct{ start, bias uint64 }

func (m *movedCode) addOriginal(original region, file *object.File) {
	original.file, original.missing, m.same = file, false, nil
	m.originals = append(slices.Delete(m.originals, 0, max(0, len(m.originals)+1-maxOriginals)), original)
}

// namingRegion returns the region whose file names the code at an address: the mapped region, or the original if
// the code is a copy. It returns nil if no code is mapped there.
func (s *Space) namingRegion(address uint64) *region {
	r := s.regionAt(address)
	if r == nil {
		return nil
	}
	if file := s.file(r); file != nil && file.HasSections() || s.chain.limiter.Stalled() {
		return r
	}
	if !s.moved.searched {
		s.findOriginals()
	}
	for i := range slices.Backward(s.moved.originals) {
		if original := &s.moved.originals[i]; original.Start <= address && address < original.End && s.isCopy(r, original, address) {
			return original
		}
	}
	return r
}

// findOriginals works out where each file's code belongs from the parts of the file that are still mapped.
func (s *Space) findOriginals() {
	beside := s.chain.besideCode()
	for _, m := range beside[:min(len(beside), maxOriginals)] {
		r := newRegion(m)
		file := s.file(&r)
		if file == nil {
			continue
		}
		for _, code := range file.CodeBeside(m.Start, m.Offset) {
			r.Start, r.End, r.Offset = code.Start, code.End, code.Offset
			if s.hasOtherCode(&r) {
				s.moved.addOriginal(r, file)
			}
		}
	}
	s.moved.searched = !s.chain.limiter.Stalled()
	s.releaseUnused(nil)
}

// hasOtherCode reports whether some of the code within original is not mapped from its file.
func (s *Space) hasOtherCode(original *region) bool {
	for i := s.firstEndingAfter(original.Start); i < len(s.regions) && s.regions[i].Start < original.End; i++ {
		if s.regions[i].Path != original.Path {
			return true
		}
	}
	return false
}

// isCopy reports whether the function at an address in r has the same bytes as in the original's file. For a long
// function, it compares only the part around the address.
func (s *Space) isCopy(r, original *region, address uint64) bool {
	file := s.file(original)
	if file == nil || !original.isELF {
		return false
	}
	m, part := &s.moved, address&^(comparedSize-1)
	start, end := max(part, original.Start), min(part+comparedSize, original.End)
	if f, ok := file.Bounds(address-original.bias(), &s.chain, original.Path); ok {
		start, end = max(start-original.bias(), f.Start)+original.bias(), min(end-original.bias(), f.End)+original.bias()
	}
	key := comparison{start, original.bias()}
	if same, known := m.same[key]; known {
		return same
	}
	inMemory, inFile := make([]byte, end-start), make([]byte, end-start)
	if s.chain.readMemory(start, inMemory) == len(inMemory) {
		m.lastSame = file.Read(start-original.bias(), inFile) > 0 && bytes.Equal(inMemory, inFile)
	}
	if s.chain.limiter.Stalled() {
		return false
	}
	if m.same == nil || len(m.same) == maxComparisons {
		m.same = map[comparison]bool{}
	}
	if m.same[key] = m.lastSame; r.rewritable && m.expires.IsZero() {
		m.expires = time.Now().Add(comparisonTTL)
	}
	return m.lastSame
}

// invalidateComparisons forgets the comparisons if a new mapping of the range may have changed their result.
func (s *Space) invalidateComparisons(start, end uint64) {
	if len(s.moved.same) > 0 && slices.ContainsFunc(s.moved.originals, func(original region) bool { return original.Start < end && start < original.End }) {
		s.forgetComparisons()
	}
}

func (s *Space) forgetComparisons() {
	s.moved.same, s.moved.expires = nil, time.Time{}
	s.words.clear()
}
