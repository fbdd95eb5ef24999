package stall

import (
	"cmp"
	"io"
	"io/fs"
	"os"
)

// A File is an open file whose reads go through a guard.
type File struct {
	Info fs.FileInfo // as it was when the file was opened

	file   *os.File
	guard  *Guard
	stalls int // the guard's, then
}

// Open returns the file that open does.
func (g *Guard) Open(open func() (*os.File, error)) (*File, error) {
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
	if g != nil {
		f.stalls = g.stalls
	}
	return f, nil
}

// Spoiled reports whether a call has been given up since the file was opened. What was learnt from the
// file may then be incomplete.
func (f *File) Spoiled() bool { return f.guard != nil && f.guard.stalls != f.stalls }

// ReadAt takes any failure for the end of the file.
func (f *File) ReadAt(buf []byte, offset int64) (int, error) {
	n := f.guard.Read(buf, func(piece []byte, further int) int {
		n, _ := f.file.ReadAt(piece, offset+int64(further))
		return n
	})
	if n < len(buf) {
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
