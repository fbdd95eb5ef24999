package addrspace

import (
	"path"
	"strings"

	"phased/internal/symbols/object"
)

// A Mapping is a range of executable memory, as /proc/PID/maps or a perf record describes it.
//
// A file is taken for the mapped one only if it has the BuildID or, lacking that, the Inode. Leave
// Inode out where files are copies, as under a sysroot.
type Mapping struct {
	Start, End, Offset uint64
	Path               string // may end in " (deleted)"; "", "//anon" and the like mean no file
	BuildID            string // in hexadecimal; may be absent
	Device, Inode      uint64 // may be absent
	Writable           bool
}

// bias is what turns a file offset into an address.
func (m *Mapping) bias() uint64 { return m.Start - m.Offset }

// A backing is what holds the bytes of a mapping.
type backing uint8

const (
	anonymous  backing = iota
	diskFile           // or what may be one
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
	announced uint64 // when

	file    *object.File // nil until it is needed
	missing bool         // the file was looked for in vain
	isELF   bool
	object  string // empty until it is needed

	rewritable bool // some of it may be written to; unlike Writable, this is kept for anonymous memory
}

const deletedSuffix = " (deleted)"

func newRegion(m Mapping) region {
	m.Path = strings.TrimSuffix(m.Path, deletedSuffix)
	r := region{Mapping: m, backing: backingOf(m.Path), rewritable: m.Writable}
	if r.backing == anonymous {
		// All anonymous memory is alike, so that a JIT's many mappings join up.
		r.Mapping = Mapping{Start: m.Start, End: m.End, Offset: m.Start}
	}
	return r
}

// generated reports whether the region is a JIT's own memory.
func (r *region) generated() bool {
	return r.backing == anonymous || r.backing == memoryFile && !r.isELF
}

func (r *region) volatile() bool { return r.Writable || r.generated() || r.backing == jitFile }

// sameCode reports whether nothing shows that two regions have different bytes at any address.
// Records name a file by build id or by inode, so two of one file may have only its path in common.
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

// joins reports whether two regions that touch can be held as one.
func (r *region) joins(other *region) bool {
	identified := r.BuildID != "" && other.BuildID != "" || r.Inode == other.Inode
	return identified && r.Writable == other.Writable && r.sameCode(other)
}

// SameBuildID compares two ids. It allows for perf, which pads short ids with zeros.
func SameBuildID(a, b string) bool { return strings.TrimRight(a, "0") == strings.TrimRight(b, "0") }

// within returns the region with other bounds.
func (r *region) within(start, end uint64) region {
	part := *r
	part.Start, part.End, part.Offset = start, end, start-r.bias()
	return part
}
