package addrspace

import (
	"debug/elf"
	"math"
	"slices"
	"syscall"

	"phased/internal/proc/stall"
	"phased/internal/symbols/object"
)

// file returns the file that is mapped in r, or nil if there is none or it cannot be opened.
func (s *Space) file(r *region) *object.File {
	// While this space's reads are stalled, another read would make a shared file fail for other spaces too.
	if r.backing == anonymous || r.missing || s.chain.limiter.Stalled() {
		return nil
	}
	if r.file == nil || r.file.Gone() {
		r.file = s.findFile(r)
		if s.releaseUnused(r.file); r.file == nil {
			r.missing = !s.chain.limiter.Stalled()
			return nil
		}
		s.filesOpened++
		r.BuildID, r.isELF = r.file.BuildID(), r.file.Machine() != elf.EM_NONE
	}
	r.file.Use(s.chain.limiter)
	if s.machine == elf.EM_NONE {
		s.machine = r.file.Machine()
	}
	return r.file
}

func (s *Space) findFile(r *region) *object.File {
	if r.backing == vdso {
		const maxSize = 64 << 10
		data := make([]byte, min(r.End-r.Start, maxSize))
		if s.chain.readMemory(r.Start, data) == len(data) {
			return s.objects.AddImage(data)
		}
		if process, ok := s.chain.origins[0].(local); ok && r.Start > math.MaxUint32 && len(process.ownVDSO()) == len(data) {
			return s.objects.AddImage(process.ownVDSO())
		}
	}
	if opened, err := s.chain.openMapped(r.Mapping); err == nil {
		if file := s.addIfMapped(opened, r); file != nil {
			return file
		}
	}
	roots := s.chain.roots()
	if r.BuildID == "" && r.Inode == 0 {
		roots = roots[:1] // Nothing would tell the file from another with the same path in another root.
	}
	for _, root := range roots {
		if opened, err := s.chain.openIn(root, r.Path); err == nil {
			if file := s.addIfMapped(opened, r); file != nil {
				return file
			}
		}
	}
	return nil
}

// addIfMapped adds an open file to the cache, and returns it only if it is the file that r maps.
func (s *Space) addIfMapped(opened *stall.File, r *region) *object.File {
	if r.BuildID == "" && r.Inode != 0 && inode(opened) != r.Inode {
		opened.Close()
		return nil
	}
	file := s.objects.Add(opened)
	if !slices.Contains(s.held, file) {
		file.Hold(s.chain.limiter)
		s.held = append(s.held, file)
	}
	if file.Gone() || r.BuildID != "" && !SameBuildID(file.BuildID(), r.BuildID) {
		return nil
	}
	return file
}

// releaseUnused releases the files that no region refers to, except the given one.
func (s *Space) releaseUnused(except *object.File) {
	if len(s.held) == 0 {
		return
	}
	used := map[*object.File]bool{except: true}
	for _, regions := range [][]region{s.regions, s.moved.originals} {
		for i := range regions {
			if file := regions[i].file; file != nil {
				used[file] = true
			}
		}
	}
	s.held = slices.DeleteFunc(s.held, func(file *object.File) bool {
		if !used[file] {
			file.Release(s.chain.limiter)
		}
		return !used[file]
	})
}

// inode returns a file's inode number, or zero. Device numbers are not compared, because on btrfs and overlayfs
// stat reports a different device than the mapping does.
func inode(file *stall.File) uint64 {
	if stat, ok := file.Info.Sys().(*syscall.Stat_t); ok {
		return stat.Ino
	}
	return 0
}
