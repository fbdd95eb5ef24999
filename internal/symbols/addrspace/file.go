package addrspace

import (
	"debug/elf"
	"math"
	"slices"
	"syscall"

	"phased/internal/proc/stall"
	"phased/internal/symbols/object"
)

// file returns the file that is mapped in r, or nil if there is none to be had.
func (s *Space) file(r *region) *object.File {
	// A target that is not answering must not spoil the files that it shares with others.
	if r.backing == anonymous || r.missing || s.source.guard.Stalled() {
		return nil
	}
	if r.file == nil || r.file.Gone() {
		r.file = s.findFile(r)
		if s.releaseUnused(r.file); r.file == nil {
			r.missing = !s.source.guard.Stalled()
			return nil
		}
		r.BuildID, r.isELF = r.file.BuildID(), r.file.Machine() != elf.EM_NONE
	}
	r.file.Use(s.source.guard)
	if s.machine == elf.EM_NONE {
		s.machine = r.file.Machine()
	}
	return r.file
}

func (s *Space) findFile(r *region) *object.File {
	if r.backing == vdso {
		const maxSize = 64 << 10
		data := make([]byte, min(r.End-r.Start, maxSize))
		if s.source.readMemory(r.Start, data) == len(data) {
			return s.objects.AddImage(data)
		}
		if process, ok := s.source.origins[0].(local); ok && r.Start > math.MaxUint32 && len(process.ownVDSO()) == len(data) {
			return s.objects.AddImage(process.ownVDSO())
		}
	}
	if opened, err := s.source.openMapped(r.Mapping); err == nil {
		if file := s.addIfMapped(opened, r); file != nil {
			return file
		}
	}
	roots := s.source.roots()
	if r.BuildID == "" && r.Inode == 0 {
		roots = roots[:1] // a namesake in another root could not be told apart
	}
	for _, root := range roots {
		if opened, err := s.source.openIn(root, r.Path); err == nil {
			if file := s.addIfMapped(opened, r); file != nil {
				return file
			}
		}
	}
	return nil
}

// addIfMapped hands a file to the cache, and returns it if it is the one that r maps.
func (s *Space) addIfMapped(opened *stall.File, r *region) *object.File {
	if r.BuildID == "" && r.Inode != 0 && inode(opened) != r.Inode {
		opened.Close()
		return nil
	}
	file := s.objects.Add(opened)
	s.hold(file)
	if file.Gone() || r.BuildID != "" && !SameBuildID(file.BuildID(), r.BuildID) {
		return nil
	}
	return file
}

func (s *Space) hold(file *object.File) {
	if !slices.Contains(s.held, file) {
		file.Hold(s.source.guard)
		s.held = append(s.held, file)
	}
}

// releaseUnused lets go of the files that no region has, except the given one.
func (s *Space) releaseUnused(except *object.File) {
	if len(s.held) == 0 {
		return
	}
	used := map[*object.File]bool{except: true}
	for _, regions := range [][]region{s.regions, s.moved.homes} {
		for i := range regions {
			if file := regions[i].file; file != nil {
				used[file] = true
			}
		}
	}
	s.held = slices.DeleteFunc(s.held, func(file *object.File) bool {
		if !used[file] {
			file.Release(s.source.guard)
		}
		return !used[file]
	})
}

// inode returns a file's inode number, or zero. Its device is of no use in comparisons: on btrfs
// and overlayfs, stat gives another than the mapping does.
func inode(file *stall.File) uint64 {
	if stat, ok := file.Info.Sys().(*syscall.Stat_t); ok {
		return stat.Ino
	}
	return 0
}
