package space

import (
	"io/fs"
	"os"
	"slices"

	"phased/internal/stall"
)

// An Origin is where a process's files and memory come from. Any method may fail: the space then
// makes do with less. Files must be regular ones, and the caller closes them.
type Origin interface {
	// OpenMapped opens the file behind a mapping by some means other than its path.
	OpenMapped(Mapping) (*os.File, error)
	// Open opens the file at an absolute path in the process's root.
	Open(path string) (*os.File, error)
	// OpenPerfMap opens the list of functions that the process's JIT compiler writes.
	OpenPerfMap() (*os.File, error)
	// ReadMemory copies the process's memory into buf, and returns how much it could.
	ReadMemory(address uint64, buf []byte) int
}

// A source is a process's origin and then its ancestors', in which its files may also be found. It
// makes each call through the guard.
type source struct {
	guard   *stall.Guard
	origins []Origin
}

// inheritedBy returns a child's source. Of a long line it keeps the nearest ancestors and the first.
func (s source) inheritedBy(child Origin) source {
	const nearest = 2
	last := len(s.origins) - 1
	return source{s.guard, slices.Concat([]Origin{child}, s.origins[:min(nearest, last)], s.origins[last:])}
}

// Open opens the path in the first root that has it.
func (s source) Open(path string) (*stall.File, error) {
	for _, origin := range s.origins {
		if file, err := s.openIn(origin, path); err == nil {
			return file, nil
		}
	}
	return nil, fs.ErrNotExist
}

func (s source) openIn(origin Origin, path string) (*stall.File, error) {
	return s.guard.Open(func() (*os.File, error) { return origin.Open(path) })
}

func (s source) openMapped(m Mapping) (*stall.File, error) {
	return s.guard.Open(func() (*os.File, error) { return s.origins[0].OpenMapped(m) })
}

func (s source) openPerfMap() (*stall.File, error) { return s.guard.Open(s.origins[0].OpenPerfMap) }

func (s source) readMemory(address uint64, buf []byte) int {
	return s.guard.Read(buf, func(piece []byte, offset int) int { return s.origins[0].ReadMemory(address+uint64(offset), piece) })
}
