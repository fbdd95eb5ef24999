package addrspace

import (
	"iter"
	"os"
	"slices"

	"phased/internal/proc/stall"
)

// An Origin gives access to a process's files and memory. Any method may fail, in which case the space gives less
// precise names. The files must be regular files, and the caller closes them.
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

// An originChain is a process's origin followed by its ancestors' origins, where its files may also be found.
// Every call to an origin goes through the limiter.
type originChain struct {
	limiter *stall.Limiter
	origins []Origin
}

// inheritedBy returns the chain for a child process. To bound its length, only the nearest ancestors and the
// oldest one are kept.
func (c originChain) inheritedBy(child Origin) originChain {
	const nearest = 2
	last := len(c.origins) - 1
	return originChain{c.limiter, slices.Concat([]Origin{child}, c.origins[:min(nearest, last)], c.origins[last:])}
}

// A local origin is that of a process on this machine.
type local interface {
	// ownRoot returns an origin whose root is phased's own.
	ownRoot() Origin
	// besideCode returns the file mappings that lie next to executable memory which is not mapped from the same
	// file.
	besideCode() []Mapping
	// ownVDSO returns phased's own vDSO, which the kernel gives to every 64-bit process.
	ownVDSO() []byte
}

// roots returns the origins to search for a file whose identity can be verified. The last is phased's own root,
// which helps when the process has changed its root or can no longer be inspected.
func (c originChain) roots() []Origin {
	if first, ok := c.origins[len(c.origins)-1].(local); ok {
		return append(slices.Clip(c.origins), first.ownRoot())
	}
	return c.origins
}

// OpenAll opens the path in each root that has it.
func (c originChain) OpenAll(path string) iter.Seq[*stall.File] {
	return func(yield func(*stall.File) bool) {
		for _, origin := range c.roots() {
			if file, err := c.openIn(origin, path); err == nil && !yield(file) {
				return
			}
		}
	}
}

func (c originChain) besideCode() (mappings []Mapping) {
	if process, ok := c.origins[0].(local); ok {
		mappings, _ = stall.Call(c.limiter, process.besideCode, func([]Mapping) {})
	}
	return mappings
}

func (c originChain) openIn(origin Origin, path string) (*stall.File, error) {
	return c.limiter.Open(func() (*os.File, error) { return origin.Open(path) })
}

func (c originChain) openMapped(m Mapping) (*stall.File, error) {
	return c.limiter.Open(func() (*os.File, error) { return c.origins[0].OpenMapped(m) })
}

func (c originChain) openPerfMap() (*stall.File, error) {
	return c.limiter.Open(c.origins[0].OpenPerfMap)
}

func (c originChain) readMemory(address uint64, buf []byte) int {
	return c.limiter.Read(buf, func(piece []byte, offset int) int { return c.origins[0].ReadMemory(address+uint64(offset), piece) })
}
