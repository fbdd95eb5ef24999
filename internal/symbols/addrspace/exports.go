package addrspace

import (
	"errors"
	"io/fs"
	"slices"

	"phased/internal/symbols/object"
	"phased/word"
)

// A Library is an ELF file, the program's own included, as a process has loaded it. It is valid until the space changes.
type Library struct {
	*object.File
	Path string
	Bias uint64 // added to the linker's addresses
}

// Symbol returns where an exported symbol is in the process, or 0.
func (l Library) Symbol(name string) uint64 {
	if found, ok := l.Export(name); ok {
		return found.Address + l.Bias
	}
	return 0
}

// Libraries returns the files that samples have been in. With all, or if there is generated code, it opens the others too.
func (s *Space) Libraries(all bool) (libraries []Library) {
	all = all || slices.ContainsFunc(s.regions, func(r region) bool { return r.backing == anonymous && r.Start < 1<<56 })
	for i := range s.regions {
		r := s.namingRegion(s.regions[i].Start)
		if r == nil || r.file == nil && !all || s.file(r) == nil {
			continue
		}
		if linked, ok := r.file.LinkedAddress(r.Offset); ok {
			libraries = append(libraries, Library{r.file, r.Path, r.Start - linked})
		}
	}
	return libraries
}

// FilesOpened changes whenever [Space.Libraries] may have more to give.
func (s *Space) FilesOpened() int { return s.filesOpened }

// ReadData fills buf from anywhere in the process's memory, and reports whether it could. It never reads a device,
// and gives up on a read that stalls.
func (s *Space) ReadData(address uint64, buf []byte) bool {
	return s.chain.readMemory(address, buf) == len(buf)
}

// HasFile reports whether there is a regular file at an absolute path in the process's root, if that is known.
func (s *Space) HasFile(path string) (found, known bool) {
	for _, origin := range s.chain.origins {
		if file, err := s.chain.openIn(origin, path); err == nil {
			file.Close()
			return true, true
		} else if errors.Is(err, fs.ErrNotExist) {
			return false, true
		}
	}
	return false, !s.chain.limiter.Stalled()
}

// Methods returns the table that numbers the space's methods.
func (s *Space) Methods() *word.Table { return s.table }
