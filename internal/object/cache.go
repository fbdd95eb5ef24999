package object

import (
	"bytes"
	"crypto/sha256"
	"io"
	"syscall"

	"phased/internal/stall"
)

// A Cache holds one [File] for each file on disk, however many processes map it. Beyond 256
// descriptors or 64 MiB it closes the files that were least recently used.
//
// A Cache and its files are not safe for concurrent use.
type Cache struct {
	files map[identity]*File
	now   uint64 // counts uses

	maxDescriptors, maxBytes int
}

// An identity tells files apart, also when one is overwritten in place.
type identity struct {
	device, inode  uint64
	size, modified int64
	content        [sha256.Size]byte // in place of the rest, for an image in memory
}

// NewCache returns an empty cache.
func NewCache() *Cache {
	return &Cache{files: make(map[identity]*File), maxDescriptors: 256, maxBytes: 64 << 20}
}

// Add returns the File for an open regular file, of which it reads only the headers. The cache
// closes file.
func (c *Cache) Add(file *stall.File) *File {
	info := file.Info
	id := identity{size: info.Size(), modified: info.ModTime().UnixNano()}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		id.device, id.inode = uint64(stat.Dev), stat.Ino //nolint:unconvert // Dev is narrower on some systems
	}
	if known := c.files[id]; known != nil && known.Gone() {
		known.close()
	} else if known != nil {
		c.touch(known)
		file.Close()
		return known
	}
	return c.insert(id, file.Contents(), file)
}

// AddImage returns the File for a small image that exists only in memory, such as the vDSO. The
// caller must not change data afterwards.
func (c *Cache) AddImage(data []byte) *File {
	id := identity{content: sha256.Sum256(data)}
	if known := c.files[id]; known != nil {
		c.touch(known)
		return known
	}
	return c.insert(id, io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
}

// Close closes every file. The cache stays usable.
func (c *Cache) Close() {
	for _, f := range c.files {
		f.close()
	}
	clear(c.files)
}

func (c *Cache) insert(id identity, data *io.SectionReader, owned ...*stall.File) *File {
	f := &File{image: readImage(data), owned: owned, cache: c}
	c.files[id] = f
	c.touch(f)
	c.trim()
	return f
}

func (c *Cache) touch(f *File) {
	c.now++
	f.lastUse = c.now
}

// trim closes files until the cache is within its limits. It always keeps the one last used.
func (c *Cache) trim() {
	for len(c.files) > 1 {
		var oldest identity
		oldestUse, descriptors, size := c.now, 0, 0
		for id, f := range c.files {
			descriptors += max(len(f.owned), 1) // so that images are bounded in number too
			size += f.footprint()
			if f.lastUse < oldestUse {
				oldest, oldestUse = id, f.lastUse
			}
		}
		if descriptors <= c.maxDescriptors && size <= c.maxBytes {
			return
		}
		c.files[oldest].close()
		delete(c.files, oldest)
	}
}
