// Package addrspace follows the executable mappings of one process, and turns its addresses into words.
package addrspace

import (
	"debug/elf"
	"slices"

	"phased/internal/proc/stall"
	"phased/internal/symbols/object"
	"phased/word"
)

// A Space is the code of one process. It must be closed, to let go of its files.
//
// Spaces that share a table or a cache of objects must be used from one goroutine.
type Space struct {
	table   *word.Table
	objects *object.Cache
	chain   originChain

	regions     []region // in order, and disjoint
	announced   uint64   // counts calls of Map
	altered     bool     // code from a file has been replaced, or may have been patched
	machine     elf.Machine
	jit         *perfMap // nil until code outside any ELF file is met
	words       wordCache
	moved       movedCode
	held        []*object.File
	filesOpened int
	goProgram   *object.GoProgram // set once a stack has had a frame of Go
}

// New returns an empty space that numbers its methods in table. Every call to the origin goes through the limiter.
func New(table *word.Table, objects *object.Cache, origin Origin, limiter *stall.Limiter) *Space {
	return &Space{table: table, objects: objects, chain: originChain{limiter, []Origin{origin}}}
}

// Fork returns a copy of the space for a child process. If the child is gone by the time that its
// files are needed, they are looked for through its ancestors.
func (s *Space) Fork(origin Origin) *Space {
	child := &Space{table: s.table, objects: s.objects, chain: s.chain.inheritedBy(origin)}
	child.regions, child.announced, child.altered, child.machine = slices.Clone(s.regions), s.announced, s.altered, s.machine
	child.moved = movedCode{originals: slices.Clone(s.moved.originals), searched: s.moved.searched}
	child.held, child.filesOpened, child.goProgram = slices.Clone(s.held), s.filesOpened, s.goProgram
	for _, file := range child.held {
		file.Hold(s.chain.limiter)
	}
	return child
}

// Exec forgets all code, as the process does when it starts another program.
func (s *Space) Exec() {
	s.regions, s.altered, s.machine, s.jit, s.words = nil, false, elf.EM_NONE, nil, wordCache{}
	s.moved, s.goProgram = movedCode{}, nil
	s.releaseUnused(nil)
}

// Close releases the space's memory and files. Its forks are not affected.
func (s *Space) Close() { s.Exec() }

// Mapped reports whether there is code at the address.
func (s *Space) Mapped(address uint64) bool { return s.regionAt(address) != nil }

// Missing returns the path of the file that is mapped at the address, if that file cannot be found.
func (s *Space) Missing(address uint64) string {
	if r := s.regionAt(address); r != nil && r.backing == diskFile && s.file(r) == nil {
		return r.Path
	}
	return ""
}

// Volatile reports whether the code at the address may be rewritten without notice.
func (s *Space) Volatile(address uint64) bool {
	r := s.regionAt(address)
	if r == nil {
		return false
	}
	if r.backing == memoryFile {
		s.file(r) // to learn whether it is a program or a JIT's heap
	}
	return r.volatile()
}

// Read copies the code at the address into buf, and returns its length, which is short at the end
// of a mapping. It reads the process's memory, or the mapped file where that fails.
func (s *Space) Read(address uint64, buf []byte) int {
	r := s.regionAt(address)
	if r == nil || len(buf) == 0 {
		return 0
	}
	buf = buf[:min(uint64(len(buf)), r.End-address)]
	if n := s.chain.readMemory(address, buf); n > 0 {
		return n
	}
	if file := s.file(r); file != nil {
		return file.Read(address-r.bias(), buf)
	}
	return 0
}

// Machine returns the architecture of the process's ELF files, or EM_NONE if none can be read.
func (s *Space) Machine() elf.Machine {
	for i := 0; s.machine == elf.EM_NONE && i < len(s.regions); i++ {
		s.file(&s.regions[i])
	}
	return s.machine
}
