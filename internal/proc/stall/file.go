package stall

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// A File is an open file whose reads go through a guard.
type File struct {
	Info fs.FileInfo // as it was when the file was opened

	file    *os.File
	guard   *Limiter
	spoiled bool
}

// Open returns the file that open does.
func (g *Limiter) Open(open func() (*os.File, error)) (*File, error) {
	f := &File{guard: g}
	failure, err := Call(g, func() (err error) {
		if f.file, err = open(); err != nil {
			return err
		}
		if f.Info, err = f.file.Stat(); err != nil {
			f.close()
		}
		return err
	}, func(failure error) {
		if failure == nil {
			f.close()
		}
	})
	if err := cmp.Or(err, failure); err != nil {
		return nil, err
	}
	return f, nil
}

// SetGuard makes later calls go through another guard, for a file that several targets share.
func (f *File) SetGuard(g *Limiter) { f.guard = g }

// Spoiled reports whether a read has been given up or refused. What was learnt from the file may then
// be incomplete.
func (f *File) Spoiled() bool { return f.spoiled }

// A Version tells a file from every other, and from itself before a change.
type Version struct {
	device, inode     uint64
	size              int64
	modified, changed syscall.Timespec
}

// Version returns the version that was opened.
func (f *File) Version() Version {
	v := Version{size: f.Info.Size()}
	if stat, ok := f.Info.Sys().(*syscall.Stat_t); ok {
		v.device, v.inode, v.modified, v.changed = uint64(stat.Dev), stat.Ino, stat.Mtim, stat.Ctim //nolint:unconvert // Dev is narrower on some systems
	}
	return v
}

// ReadAt takes any failure for the end of the file.
func (f *File) ReadAt(buf []byte, offset int64) (int, error) {
	n := f.guard.Read(buf, func(piece []byte, further int) int {
		n, _ := f.file.ReadAt(piece, offset+int64(further))
		return n
	})
	if n < len(buf) {
		f.spoiled = f.spoiled || f.guard.Stalled()
		return n, io.EOF
	}
	return n, nil
}

// Contents returns a reader of the whole file.
func (f *File) Contents() *io.SectionReader { return io.NewSectionReader(f, 0, f.Info.Size()) }

// Close closes the file: later, if its guard is waiting for a call.
func (f *File) Close() {
	if !f.guard.Stalled() {
		_, _ = Call(f.guard, func() error { return f.file.Close() }, func(error) {})
		return
	}
	go func() {
		f.guard.calling.Lock()
		defer f.guard.calling.Unlock()
		f.close()
	}()
}

func (f *File) close() { _ = f.file.Close() } // it was only read
