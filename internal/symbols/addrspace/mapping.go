package addrspace

import (
	"path"
	"strings"

	"phased/internal/symbols/object"
)

// A Mapping is a range of executable memory, as /proc/PID/maps or a perf record describes it.
//
// A file is accepted as the mapped one only if it has the same BuildID or, if that is absent, the same Inode.
// Leave Inode zero where files are copies, as under a sysroot.
type Mapping struct {
	Start, End, Offset uint64
	Path               string // may end in " (deleted)"; "", "//anon" and the like mean no file
	BuildID            string // in hexadecimal; may be absent
	Device, Inode      uint64 // may be absent
	Writable           bool
}

// bias returns the number to add to a file offset to get its address.
func (m *Mapping) bias() uint64 { return m.Start - m.Offset }

// A backing is what holds the bytes of a mapping.
type backing uint8

const (
	anonymous  backing = iota
	diskFile           // any path that none of the other cases matches
	memoryFile         // a program run from a memfd, or a JIT's second view of its heap
	jitFile            // one function, which perf inject saved
	vdso
)

func backingOf(name string) backing {
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	switch {
	case name == "[vdso]":
		return vdso
	case !hasPrefix("/"), hasPrefix("//"), hasPrefix("/SYSV"), name == "/dev/zero", name == "/anon_hugepage",
		hasPrefix("/tmp/perf-") && strings.HasSuffix(name, ".map"):
		return anonymous
	case hasPrefix("/memfd:"), hasPrefix("/dev/shm/"):
		return memoryFile
	case strings.HasPrefix(path.Base(name), "jitted-"):
		return jitFile
	}
	return diskFile
}

// A region is what remains of a mapping, and what has been learnt about it.
type region struct {
	Mapping
	backing   backing
	announced uint64 // the value of Space.announced when the region was last mapped

	file    *object.File // nil until it is needed
	missing bool         // the file was looked for and not found
	isELF   bool
	object  string // the result of Space.objectName; empty until it is needed

	rewritable bool // part of the region is writable; unlike Writable, this is kept for anonymous memory
}

const deletedSuffix = " (deleted)"

func newRegion(m Mapping) region {
	m.Path = strings.TrimSuffix(m.Path, deletedSuffix)
	r := region{Mapping: m, backing: backingOf(m.Path), rewritable: m.Writable}
	if r.backing == anonymous {
		// Drop the details of anonymous memory, so that a JIT's many mappings can be merged.
		r.Mapping = Mapping{Start: m.Start, End: m.End, Offset: m.Start}
	}
	return r
}

// generated reports whether the region is a JIT's own memory.
func (r *region) generated() bool {
	return r.backing == anonymous || r.backing == memoryFile && !r.isELF
}

func (r *region) volatile() bool { return r.Writable || r.generated() || r.backing == jitFile }

// sameCode reports whether two regions appear to have the same bytes at the same addresses. A perf record
// identifies a file either by build id or by inode, so two records of one file may share only the path.
func (r *region) sameCode(other *region) bool {
	switch {
	case r.backing != other.backing || r.bias() != other.bias():
		return false
	case r.BuildID != "" && other.BuildID != "":
		return SameBuildID(r.BuildID, other.BuildID)
	case r.Inode != 0 && other.Inode != 0:
		return r.Inode == other.Inode && r.Path == other.Path
	}
	return r.Path == other.Path
}

// joins reports whether two adjacent regions can be merged into one.
func (r *region) joins(other *region) bool {
	identified := r.BuildID != "" && other.BuildID != "" || r.Inode == other.Inode
	return identified && r.Writable == other.Writable && r.sameCode(other)
}

// SameBuildID compares two ids. It allows for perf, which pads short ids with zeros.
func SameBuildID(a, b string) bool { return strings.TrimRight(a, "0") == strings.TrimRight(b, "0") }

// within returns a copy of the region with the given bounds.
func (r *region) within(start, end uint64) region {
	part := *r
	part.Start, part.End, part.Offset = start, end, start-r.bias()
	return part
}
