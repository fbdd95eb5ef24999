package stall

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// A File is an open file whose reads go through a limiter.
type File struct {
	Info fs.FileInfo // as it was when the file was opened

	file       *os.File
	limiter    *Limiter
	incomplete bool
}

// Open calls open through the limiter, and returns the file.
func (l *Limiter) Open(open func() (*os.File, error)) (*File, error) {
	f := &File{limiter: l}
	failure, err := Call(l, func() (err error) {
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

// SetLimiter makes later calls go through another limiter, for a file that several instances share.
func (f *File) SetLimiter(l *Limiter) { f.limiter = l }

// Incomplete reports whether a read has timed out or been refused, in which case the data read may be incomplete.
func (f *File) Incomplete() bool { return f.incomplete }

// A Version identifies a file and the state of its content.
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

// ReadAt reports any failure as [io.EOF].
func (f *File) ReadAt(buf []byte, offset int64) (int, error) {
	n := f.limiter.Read(buf, func(piece []byte, further int) int {
		n, _ := f.file.ReadAt(piece, offset+int64(further))
		return n
	})
	if n < len(buf) {
		f.incomplete = f.incomplete || f.limiter.Stalled()
		return n, io.EOF
	}
	return n, nil
}

// Close closes the file. If the limiter is stalled, that happens once the blocked call returns.
func (f *File) Close() {
	if !f.limiter.Stalled() {
		_, _ = Call(f.limiter, func() error { return f.file.Close() }, func(error) {})
		return
	}
	go func() {
		f.limiter.calling.Lock()
		defer f.limiter.calling.Unlock()
		f.close()
	}()
}

func (f *File) close() { _ = f.file.Close() } // it was only read
