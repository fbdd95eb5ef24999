package object

import (
	"crypto/sha256"
	"io"

	"phased/internal/proc/stall"
)

// An identity tells files apart, also when one is overwritten in place or its inode is used again.
type identity struct {
	stall.Version
	content [sha256.Size]byte // in place of the rest, for an image in memory
}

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

func (h *handle) spoiled() bool { return h.file != nil && h.file.Spoiled() }

func (h *handle) setGuard(guard *stall.Limiter) {
	if h.file != nil {
		h.file.SetGuard(guard)
	}
}

func (h *handle) close() {
	if h.file != nil {
		h.file.Close()
		h.file = nil
	}
}
