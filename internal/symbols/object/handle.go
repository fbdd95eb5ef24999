package object

import (
	"io"

	"phased/internal/proc/stall"
)

// A handle reads a file that may be closed and opened again. While it is closed, the file is empty.
type handle struct {
	file    *stall.File
	version stall.Version
}

// open starts to read a file, and returns its image.
func (h *handle) open(file *stall.File) *image {
	h.file, h.version = file, file.Version()
	return readImage(io.NewSectionReader(h, 0, file.Info.Size()))
}

func (h *handle) ReadAt(buf []byte, offset int64) (int, error) {
	if h.file == nil {
		return 0, io.EOF
	}
	return h.file.ReadAt(buf, offset)
}

func (h *handle) stalled() bool { return h.file != nil && h.file.Incomplete() }

func (h *handle) setLimiter(limiter *stall.Limiter) {
	if h.file != nil {
		h.file.SetLimiter(limiter)
	}
}

func (h *handle) close() {
	if h.file != nil {
		h.file.Close()
		h.file = nil
	}
}

// Hold counts one more user of the file. A user is identified by the limiter through which it reads.
func (f *File) Hold(limiter *stall.Limiter) {
	if f.users == nil {
		f.users = map[*stall.Limiter]int{}
	}
	f.users[limiter]++
}

// Use makes later reads go through the given user's limiter, so that one user's stalled read does not hold up
// another.
func (f *File) Use(limiter *stall.Limiter) {
	f.own.setLimiter(limiter)
	f.debug.setLimiter(limiter)
}

// Release undoes [File.Hold]. Once the file has no users it is closed, since it may be deleted or
// unmounted. The cache keeps its indexes for the next process that maps it.
func (f *File) Release(limiter *stall.Limiter) {
	if f.users[limiter] > 1 {
		f.users[limiter]--
		return
	}
	delete(f.users, limiter)
	for other := range f.users {
		f.Use(other)
		return
	}
	if f.stalled() {
		f.close()
	}
	f.own.close()
	f.debug.close()
}

// image returns the file's image, or nil if it is closed.
func (h *handle) image() *image {
	if h.file == nil {
		return nil
	}
	return readImage(io.NewSectionReader(h, 0, h.file.Info.Size()))
}
