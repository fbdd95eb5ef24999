package addrspace

import (
	"iter"
	"math"
	"weak"

	"phased/internal/symbols/object"
)

// A Module is a range of a file's code, which is the same in each process that maps it.
type Module struct {
	ModuleKey
	Start uint64
}

// A ModuleKey tells most modules apart, with no need to open their files.
type ModuleKey struct {
	device, inode, offset uint64
	Size                  uint32
}

// A Version tells apart the files that have had one inode.
type Version struct{ file weak.Pointer[object.File] }

// Modules returns a space's modules. It has none once any of its code may have been patched.
func (s *Space) Modules() iter.Seq[Module] {
	return func(yield func(Module) bool) {
		for i := range s.regions {
			if m, ok := s.module(&s.regions[i]); ok && !yield(m) {
				return
			}
		}
	}
}

// ModuleAt returns the module that holds an address, if any does.
func (s *Space) ModuleAt(address uint64) (Module, bool) { return s.module(s.regionAt(address)) }

func (s *Space) module(r *region) (Module, bool) {
	if r == nil || s.altered || r.backing != diskFile || r.rewritable || r.End-r.Start > math.MaxUint32 {
		return Module{}, false
	}
	return Module{ModuleKey{r.Device, r.Inode, r.Offset, uint32(r.End - r.Start)}, r.Start}, true
}

// VersionOf opens a module's file, and reports whether it could.
func (s *Space) VersionOf(m Module) (Version, bool) {
	file := s.file(s.regionAt(m.Start))
	return Version{weak.Make(file)}, file != nil
}
