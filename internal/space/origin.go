package space

import (
	"debug/elf"
	"io/fs"
	"os"
	"syscall"

	"phased/internal/object"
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

// roots are the origins in which a process's files may be found: its own, then its ancestors'.
type roots []Origin

// inheritedBy returns a child's roots. Of a long line it keeps the nearest ancestors and the first.
func (r roots) inheritedBy(child Origin) roots {
	const nearest = 2
	line := append(roots{child}, r[:min(nearest, len(r)-1)]...)
	return append(line, r[len(r)-1])
}

// Open opens the path in the first root that has it.
func (r roots) Open(path string) (*os.File, error) {
	for _, origin := range r {
		if file, err := origin.Open(path); err == nil {
			return file, nil
		}
	}
	return nil, fs.ErrNotExist
}

// file returns the file that is mapped in r, or nil if there is none to be had.
func (s *Space) file(r *region) *object.File {
	if r.backing == anonymous || r.missing {
		return nil
	}
	if r.file == nil || r.file.Closed() {
		if r.file = s.findFile(r); r.file == nil {
			r.missing = true
			return nil
		}
		r.BuildID, r.isELF = r.file.BuildID(), r.file.Machine() != elf.EM_NONE
	}
	if s.machine == elf.EM_NONE {
		s.machine = r.file.Machine()
	}
	return r.file
}

func (s *Space) findFile(r *region) *object.File {
	if r.backing == vdso {
		const maxSize = 64 << 10
		data := make([]byte, min(r.End-r.Start, maxSize))
		if s.origin.ReadMemory(r.Start, data) == len(data) {
			return s.objects.AddImage(data)
		}
	}
	if opened, err := s.origin.OpenMapped(r.Mapping); err == nil {
		if file := s.addIfMapped(opened, r); file != nil {
			return file
		}
	}
	roots := s.roots
	if r.BuildID == "" && r.Inode == 0 {
		roots = roots[:1] // a namesake in another root could not be told apart
	}
	for _, root := range roots {
		if opened, err := root.Open(r.Path); err == nil {
			if file := s.addIfMapped(opened, r); file != nil {
				return file
			}
		}
	}
	return nil
}

// addIfMapped hands a file to the cache, and returns it if it is the one that r maps.
func (s *Space) addIfMapped(opened *os.File, r *region) *object.File {
	if r.BuildID == "" && r.Inode != 0 && inode(opened) != r.Inode {
		_ = opened.Close() // only read
		return nil
	}
	file, err := s.objects.Add(opened)
	if err != nil || r.BuildID != "" && !SameBuildID(file.BuildID(), r.BuildID) {
		return nil
	}
	return file
}

// inode returns a file's inode number, or zero. Its device is of no use in comparisons: on btrfs
// and overlayfs, stat gives another than the mapping does.
func inode(file *os.File) uint64 {
	if info, err := file.Stat(); err == nil {
		if stat, ok := info.Sys().(*syscall.Stat_t); ok {
			return stat.Ino
		}
	}
	return 0
}
