// Package object finds the functions in executables and shared libraries.
//
// Files come from the target and are not trusted. They are read, never mapped, every size that they
// state is checked against a limit, and whatever cannot be understood is treated as absent. That is
// also why the headers are parsed here: debug/elf sets no such limits, and builds a string for every
// symbol.
package object

import (
	"debug/elf"
	"iter"
	"os"

	"phased/internal/proc/stall"
)

// Limits on what is taken from one file.
const (
	maxFunctions  = 1 << 21   // from each source
	maxTableBytes = 128 << 20 // of a symbol table or of .eh_frame
	maxNames      = 1 << 13   // demangled names kept
)

// A Function is a range of file offsets, with its name if it has one.
type Function struct {
	Start, End uint64
	Name       string
}

// A File is a mapped file, ELF or not. It belongs to a [Cache], which may close it whenever the cache or another
// of the cache's files is used.
type File struct {
	image      *image
	own, debug handle
	debugPath  string // empty if there is no separate debug file

	symbols, stubs      *index // these five are nil until they are needed
	goCode              *goTable
	frames, debugFrames *frameTable
	names               map[uint32]string
	described           map[uint64]Frame
	exports             map[string]Export

	cache   *Cache
	lastUse uint64
	users   map[*stall.Limiter]int
}

// A Root is the set of file systems that are searched for a separate debug file.
type Root interface {
	// OpenAll opens the regular file at an absolute path in each file system that has one.
	OpenAll(path string) iter.Seq[*stall.File]
}

// Gone reports whether the file must be opened again: it has been closed, or a read has stalled.
func (f *File) Gone() bool {
	return f.cache == nil || f.own.file == nil && !f.image.inMemory || f.stalled()
}

func (f *File) stalled() bool { return f.own.stalled() || f.debug.stalled() }

// HasSections reports whether the file is an ELF file with section headers. A copy of only the loaded part of an
// ELF file has none.
func (f *File) HasSections() bool { return len(f.image.sections) > 0 }

// Machine returns the file's architecture, or EM_NONE if it is not a little-endian ELF file.
func (f *File) Machine() elf.Machine { return f.image.machine }

// BuildID returns the file's GNU build id in hexadecimal, or "" if it has none.
func (f *File) BuildID() string { return f.image.buildID }

// Read copies the bytes at offset into buf, and returns how many there were.
func (f *File) Read(offset uint64, buf []byte) int { return f.image.readAt(offset, buf) }

// Function returns the function that holds a file offset. The first call loads the symbols, and uses root and the
// file's path to look for a separate debug file.
func (f *File) Function(offset uint64, root Root, path string) (Function, bool) {
	found, names := f.find(offset, root, path)
	if names == nil {
		return Function{}, false
	}
	return f.named(found, names), true
}

// Bounds is like [File.Function], but leaves out the name, which is slow to work out.
func (f *File) Bounds(offset uint64, root Root, path string) (Function, bool) {
	found, names := f.find(offset, root, path)
	return Function{Start: uint64(found.start), End: found.end()}, names != nil
}

// find returns the function that holds a file offset and the index that names it, which is nil if there is none.
func (f *File) find(offset uint64, root Root, path string) (entry, *index) {
	if f.Gone() {
		return entry{}, nil
	}
	f.cache.touch(f)
	if f.symbols == nil || f.debugPath != "" && f.debug.file == nil && !f.reopenDebugFile(root) {
		f.loadSymbols(root, path)
	}
	if found, ok := f.symbols.holding(offset); ok {
		return found, f.symbols
	}
	if f.image.inPLT(offset) {
		if f.stubs == nil {
			f.stubs = readPLT(f.image, f.symbols)
		}
		if found, ok := f.stubs.holding(offset); ok {
			return found, f.stubs
		}
	}
	f.loadTables()
	if found, ok := f.goCode.holding(offset); ok {
		return found, f.goCode.index
	}
	if found, ok := f.inferred(offset); ok {
		return found, f.symbols
	}
	return entry{}, nil
}

// inferred works out the bounds of a function that has no symbol, or a symbol without a size. Such a function
// reaches to the next symbol, but never crosses the boundary of a function that .eh_frame describes.
func (f *File) inferred(offset uint64) (entry, bool) {
	symbol, nextSymbol := f.symbols.around(offset)
	frame, nextFrame := f.frames.around(offset)
	end := min(symbol.end(), nextSymbol, nextFrame)
	switch {
	case offset < frame.end():
		first, _ := f.symbols.around(uint64(frame.start))
		if symbol.kind == sized || symbol.start <= frame.start || symbol.kind == label && first.start == frame.start {
			return frame, true
		}
		if end = min(end, frame.end()); offset >= end {
			return frame, true
		}
	case symbol.kind == sized || offset >= end || uint64(symbol.start) < frame.end():
		return entry{}, false
	}
	symbol.size = uint32(end) - symbol.start
	return symbol, true
}

func (f *File) loadSymbols(root Root, path string) {
	f.symbols = readSymbols(f.image, f.image, f.openDebugFile(root, path), readMiniDebugInfo(f.image))
	f.stubs, f.names = nil, nil
	f.cache.trim()
}

func (f *File) named(found entry, names *index) Function {
	name, ok := f.names[found.start]
	if !ok {
		if f.names == nil || len(f.names) >= maxNames {
			f.names = make(map[uint32]string)
		}
		name = names.nameAt(found.start)
		f.names[found.start] = name
	}
	return Function{Start: uint64(found.start), End: found.end(), Name: name}
}

// A Segment is the place of a file's code in a process.
type Segment struct{ Start, End, Offset uint64 }

// CodeBeside returns where the file's code segments belong in a process that maps the page at the given file
// offset to the given address. If two segments share that page, it returns the places that follow from each.
func (f *File) CodeBeside(address, offset uint64) (code []Segment) {
	page := uint64(os.Getpagesize())
	for _, known := range f.image.segments {
		if known.kind != elf.PT_LOAD || offset+page <= known.offset || offset >= known.offset+known.size {
			continue
		}
		base := address - offset + known.offset - known.address
		for _, s := range f.image.segments {
			if s.executable {
				code = append(code, Segment{base + s.address, base + s.address + s.size, s.offset})
			}
		}
	}
	return code
}

// footprint estimates the bytes of memory that the file keeps.
func (f *File) footprint() int {
	const perName, perSection = 128, 64
	return f.symbols.footprint() + f.stubs.footprint() + f.goCode.footprint() + f.frames.footprint() + f.debugFrames.footprint() +
		(len(f.names)+len(f.described))*perName + len(f.image.sections)*perSection
}

func (f *File) close() {
	f.own.close()
	f.debug.close()
	*f = File{image: imageOf(nil)}
}
