// Package object finds the functions in executables and shared libraries.
//
// Files come from the target and are not trusted. They are read, never mapped, every size that they
// state is checked against a limit, and whatever cannot be understood is treated as absent. That is
// also why the headers are parsed here: debug/elf sets no such limits, and builds a string for every
// symbol.
package object

import (
	"debug/elf"
	"io"
	"slices"

	"phased/internal/stall"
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

// A File is a mapped file, ELF or not. It belongs to a [Cache], which may close it whenever that or
// another of its files is used.
type File struct {
	image *image
	owned []*stall.File // the file itself, and its debug file

	symbols, goFunctions, frames *index // nil until they are needed
	names                        map[uint64]string

	cache   *Cache
	lastUse uint64
}

// A Root is the file system in which a file's separate debug file is looked for.
type Root interface {
	// Open opens the regular file at an absolute path.
	Open(path string) (*stall.File, error)
}

// Gone reports whether the file must be opened again: the cache has let go of it, or a read has stalled.
func (f *File) Gone() bool {
	return f.cache == nil || slices.ContainsFunc(f.owned, (*stall.File).Spoiled)
}

// Machine returns the file's architecture, or EM_NONE if it is not a little-endian ELF file.
func (f *File) Machine() elf.Machine { return f.image.machine }

// BuildID returns the file's GNU build id in hexadecimal, or "" if it has none.
func (f *File) BuildID() string { return f.image.buildID }

// Read copies the bytes at offset into buf, and returns how many there were.
func (f *File) Read(offset uint64, buf []byte) int { return f.image.readAt(offset, buf) }

// Function returns the function that holds a file offset. The first call loads the symbols; if they
// are in a separate debug file, that is found from the file's path in root.
func (f *File) Function(offset uint64, root Root, path string) (Function, bool) {
	if f.Gone() {
		return Function{}, false
	}
	f.cache.touch(f)
	if f.symbols == nil {
		f.symbols = f.loadSymbols(root, path)
		f.cache.trim()
	}
	if found, ok := f.symbols.holding(offset); ok {
		return f.named(found, f.symbols), true
	}
	if f.frames == nil {
		f.goFunctions, f.frames = readGoFunctions(f.image), readFrames(f.image)
		f.cache.trim()
	}
	if found, ok := f.goFunctions.holding(offset); ok {
		return f.named(found, f.goFunctions), true
	}
	if found, ok := f.frames.holding(offset); ok {
		return f.named(found, f.symbols), true // a symbol with no size may still name it
	}
	return Function{}, false
}

func (f *File) loadSymbols(root Root, path string) *index {
	if table, ok := f.image.sectionOfType(elf.SHT_SYMTAB); ok {
		return readSymbols(f.image, table, f.image)
	}
	if file, debug := findDebugFile(f.image, root, path); file != nil {
		f.owned = append(f.owned, file)
		table, _ := debug.sectionOfType(elf.SHT_SYMTAB)
		return readSymbols(debug, table, f.image)
	}
	table, _ := f.image.sectionOfType(elf.SHT_DYNSYM)
	return readSymbols(f.image, table, f.image)
}

func (f *File) named(found entry, names *index) Function {
	start := uint64(found.start)
	name, ok := f.names[start]
	if !ok {
		if f.names == nil || len(f.names) >= maxNames {
			f.names = make(map[uint64]string)
		}
		name = readable(names.nameAt(found.start))
		f.names[start] = name
	}
	return Function{Start: start, End: start + uint64(found.size), Name: name}
}

// footprint estimates the bytes of memory that the file keeps.
func (f *File) footprint() int {
	const perName, perSection = 128, 64
	return f.symbols.footprint() + f.goFunctions.footprint() + f.frames.footprint() +
		len(f.names)*perName + len(f.image.sections)*perSection
}

func (f *File) close() {
	for _, file := range f.owned {
		file.Close()
	}
	*f = File{image: &image{data: io.NewSectionReader(nil, 0, 0)}}
}
