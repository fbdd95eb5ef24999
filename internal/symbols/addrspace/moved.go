package addrspace

import (
	"bytes"
	"slices"
	"time"

	"phased/internal/symbols/object"
)

const (
	maxHomes       = 64
	comparedSize   = 4 << 10
	maxComparisons = 1 << 16
	comparedFor    = 250 * time.Millisecond // how long a comparison holds for memory that can be written to
)

// movedCode finds the code that a process has copied from a file to other memory at the same address,
// as some do to get huge pages. A JIT compiler may use such an address too, so the bytes are compared.
type movedCode struct {
	homes    []region // where files' code was or belongs, though it is not mapped there; the newest last
	searched bool     // for homes that were left before the space was made

	same     map[comparison]bool
	lastSame bool      // the result of the last comparison, which stands in once memory cannot be read
	expires  time.Time // zero if the comparisons hold until the next mapping
}

// A comparison is that of a piece of memory with the home that has a bias.
type comparison struct{ start, bias uint64 }

func (m *movedCode) addHome(home region, file *object.File) {
	home.file, home.missing, m.same = file, false, nil
	m.homes = append(slices.Delete(m.homes, 0, max(0, len(m.homes)+1-maxHomes)), home)
}

// namingRegion returns the region that names the code at an address, or nil if there is no code.
func (s *Space) namingRegion(address uint64) *region {
	r := s.regionAt(address)
	if r == nil {
		return nil
	}
	if file := s.file(r); file != nil && file.HasSections() || s.source.guard.Stalled() {
		return r
	}
	if !s.moved.searched {
		s.searchForHomes()
	}
	for i := range slices.Backward(s.moved.homes) {
		if home := &s.moved.homes[i]; home.Start <= address && address < home.End && s.isCopy(r, home, address) {
			return home
		}
	}
	return r
}

// searchForHomes works out where files' code belongs from what is still mapped of them.
func (s *Space) searchForHomes() {
	beside := s.source.besideCode()
	for _, m := range beside[:min(len(beside), maxHomes)] {
		r := newRegion(m)
		file := s.file(&r)
		if file == nil {
			continue
		}
		for _, code := range file.CodeBeside(m.Start, m.Offset) {
			r.Start, r.End, r.Offset = code.Start, code.End, code.Offset
			if s.hasOtherCode(&r) {
				s.moved.addHome(r, file)
			}
		}
	}
	s.moved.searched = !s.source.guard.Stalled()
	s.releaseUnused(nil)
}

// hasOtherCode reports whether some of the code within home is not mapped from its file.
func (s *Space) hasOtherCode(home *region) bool {
	for i := s.firstEndingAfter(home.Start); i < len(s.regions) && s.regions[i].Start < home.End; i++ {
		if s.regions[i].Path != home.Path {
			return true
		}
	}
	return false
}

// isCopy reports whether the function at an address in r is the same as in the file of home. Of a long
// one, only the part around the address is compared.
func (s *Space) isCopy(r, home *region, address uint64) bool {
	file := s.file(home)
	if file == nil || !home.isELF {
		return false
	}
	m, part := &s.moved, address&^(comparedSize-1)
	start, end := max(part, home.Start), min(part+comparedSize, home.End)
	if f, ok := file.Function(address-home.bias(), &s.source, home.Path); ok {
		start, end = max(start-home.bias(), f.Start)+home.bias(), min(end-home.bias(), f.End)+home.bias()
	}
	key := comparison{start, home.bias()}
	if same, known := m.same[key]; known {
		return same
	}
	inMemory, inFile := make([]byte, end-start), make([]byte, end-start)
	if s.source.readMemory(start, inMemory) == len(inMemory) {
		m.lastSame = file.Read(start-home.bias(), inFile) > 0 && bytes.Equal(inMemory, inFile)
	}
	if s.source.guard.Stalled() {
		return false
	}
	if m.same == nil || len(m.same) == maxComparisons {
		m.same = map[comparison]bool{}
	}
	if m.same[key] = m.lastSame; r.rewritable && m.expires.IsZero() {
		m.expires = time.Now().Add(comparedFor)
	}
	return m.lastSame
}

// doubtMoved forgets the comparisons if a new mapping may have changed their result.
func (s *Space) doubtMoved(start, end uint64) {
	if len(s.moved.same) > 0 && slices.ContainsFunc(s.moved.homes, func(home region) bool { return home.Start < end && start < home.End }) {
		s.forgetComparisons()
	}
}

func (s *Space) forgetComparisons() {
	s.moved.same, s.moved.expires = nil, time.Time{}
	s.words.clear()
}
