package addrspace

import (
	"iter"
	"os"
	"slices"

	"phased/internal/proc/stall"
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
	guard   *stall.Limiter
	origins []Origin
}

// inheritedBy returns a child's source. Of a long line it keeps the nearest ancestors and the first.
func (s source) inheritedBy(child Origin) source {
	const nearest = 2
	last := len(s.origins) - 1
	return source{s.guard, slices.Concat([]Origin{child}, s.origins[:min(nearest, last)], s.origins[last:])}
}

// A local origin is that of a process on this machine.
type local interface {
	// ownRoot returns an origin whose root is phased's own.
	ownRoot() Origin
	// besideCode returns the mappings of files that lie next to executable memory of another source.
	besideCode() []Mapping
	// ownVDSO returns phased's own vDSO, which the kernel gives to every 64-bit process.
	ownVDSO() []byte
}

// roots returns the origins in which a file that can be recognised is looked for. The last is
// phased's own root, for a process that has left it or may no longer be looked into.
func (s source) roots() []Origin {
	if first, ok := s.origins[len(s.origins)-1].(local); ok {
		return append(slices.Clip(s.origins), first.ownRoot())
	}
	return s.origins
}

// OpenAll opens the path in each root that has it.
func (s source) OpenAll(path string) iter.Seq[*stall.File] {
	return func(yield func(*stall.File) bool) {
		for _, origin := range s.roots() {
			if file, err := s.openIn(origin, path); err == nil && !yield(file) {
				return
			}
		}
	}
}

func (s source) besideCode() (mappings []Mapping) {
	if process, ok := s.origins[0].(local); ok {
		mappings, _ = stall.Call(s.guard, process.besideCode, func([]Mapping) {})
	}
	return mappings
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
