// Package executable reads the programs that a profile was recorded from, for what the profile lacks:
// addresses, code and source lines.
package executable

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"iter"
	"os"
	"strings"
	"sync"

	"phased/internal/isa"
	"phased/internal/proc/stall"
	"phased/internal/symbols/addrspace"
	"phased/internal/symbols/object"
	"phased/word"
)

// Files finds programs under a root.
type Files struct {
	root    string
	objects *object.Cache
	opened  map[[2]string]*File // by path and build id
}

// A File is the exact build that a profile was recorded from.
type File struct {
	file   *stall.File
	object *object.File
	elf    *elf.File
	debug  func() *dwarf.Data
}

// Under returns a Files that looks for programs and libraries under a sysroot. An empty sysroot means /.
func Under(sysroot string) *Files {
	return &Files{root: cmp.Or(sysroot, "/"), objects: object.NewCache(), opened: map[[2]string]*File{}}
}

// Of returns a function's file, or nil if it is missing or is another build.
func (fs *Files) Of(function word.Method) *File {
	key := [2]string{function.Path, function.BuildID}
	f, known := fs.opened[key]
	if !known {
		if f = fs.open(function.Path, function.BuildID); f != nil {
			f.debug = sync.OnceValue(func() *dwarf.Data { return fs.debugData(f, function.BuildID) })
		}
		fs.opened[key] = f
	}
	return f
}

func (fs *Files) open(path, buildID string) *File {
	opened, err := fs.Open(path)
	if err != nil {
		return nil
	}
	checked := fs.objects.Add(opened)
	if !addrspace.SameBuildID(checked.BuildID(), buildID) {
		return nil
	}
	file, err := fs.Open(path)
	if err != nil {
		return nil
	}
	parsed := tryParse(func() (*elf.File, error) { return elf.NewFile(file) })
	if parsed == nil {
		file.Close()
		return nil
	}
	return &File{file: file, object: checked, elf: parsed}
}

// tryParse returns nil if parse fails or panics. The standard library's parsers may panic on hostile files.
func tryParse[T any](parse func() (*T, error)) (parsed *T) {
	defer func() { _ = recover() }()
	if result, err := parse(); err == nil {
		parsed = result
	}
	return parsed
}

const maxDebugBytes = 1 << 30

func (fs *Files) debugData(f *File, buildID string) *dwarf.Data {
	if f.elf.Section(".debug_line") == nil && len(buildID) > 2 {
		if f = fs.open(fmt.Sprintf("/usr/lib/debug/.build-id/%s/%s.debug", buildID[:2], buildID[2:]), buildID); f == nil {
			return nil
		}
		defer f.file.Close()
	}
	size := uint64(0)
	for _, section := range f.elf.Sections {
		if strings.Contains(section.Name, "debug_") {
			size += min(section.Size, maxDebugBytes)
		}
	}
	if size >= maxDebugBytes {
		return nil
	}
	return tryParse(f.elf.DWARF)
}

// Address returns the address that the linker gave to a file offset.
func (f *File) Address(offset uint64) uint64 {
	for _, p := range f.elf.Progs {
		if p.Type == elf.PT_LOAD && offset-p.Off < p.Filesz {
			return offset - p.Off + p.Vaddr
		}
	}
	return offset
}

// Line returns the source line of a file offset, or "" if that is not known.
func (f *File) Line(offset uint64) string {
	if f == nil || f.debug() == nil {
		return ""
	}
	entry := tryParse(func() (*dwarf.LineEntry, error) {
		unit, err := f.debug().Reader().SeekPC(f.Address(offset))
		if err != nil {
			return nil, err
		}
		lines, err := f.debug().LineReader(unit)
		if err != nil || lines == nil {
			return nil, err
		}
		return findLine(lines, f.Address(offset))
	})
	if entry == nil || entry.File == nil {
		return ""
	}
	return fmt.Sprintf("%s:%d", entry.File.Name, entry.Line)
}

// findLine reads the whole table, since dwarf.LineReader.SeekPC assumes that its sequences are in order.
func findLine(lines *dwarf.LineReader, address uint64) (*dwarf.LineEntry, error) {
	entry, next := dwarf.LineEntry{EndSequence: true}, dwarf.LineEntry{}
	for ; lines.Next(&next) == nil; entry = next {
		if !entry.EndSequence && entry.Address <= address && address < next.Address {
			return &entry, nil
		}
	}
	return nil, dwarf.ErrUnknownPC
}

// Instructions returns a reader of the file's code by offset, or nil if that cannot be decoded.
func (f *File) Instructions() *isa.Reader {
	if f == nil || isa.DecoderFor(f.elf.Machine) == nil {
		return nil
	}
	reader := new(isa.Reader)
	reader.Reset(f, isa.DecoderFor(f.elf.Machine))
	return reader
}

// Size returns the length of a function, or 0 if it is not known. The function's file must be present.
func (fs *Files) Size(function word.Method) int {
	found, ok := fs.Of(function).object.Function(function.Start, fs, function.Path)
	if !ok || found.Start != function.Start {
		return 0
	}
	return int(found.End - found.Start)
}

// Open opens a regular file under the root.
func (fs *Files) Open(path string) (*stall.File, error) {
	return stall.Unlimited.Open(func() (*os.File, error) { return addrspace.OpenInRoot(fs.root, path) })
}

// OpenAll yields the file at a path under the root, if there is one.
func (fs *Files) OpenAll(path string) iter.Seq[*stall.File] {
	return func(yield func(*stall.File) bool) {
		if file, err := fs.Open(path); err == nil {
			yield(file)
		}
	}
}

// Read copies the bytes at an offset, and returns how many there were.
func (f *File) Read(offset uint64, buf []byte) int {
	n, _ := f.file.ReadAt(buf, int64(offset))
	return n
}

// Close closes all the files.
func (fs *Files) Close() {
	fs.objects.Close()
	for _, f := range fs.opened {
		if f != nil {
			f.file.Close()
		}
	}
}
