package object

import (
	"crypto/sha256"

	"phased/internal/proc/stall"
)

// A Cache holds one [File] for each file on disk, however many processes map it. Beyond 256
// descriptors or 64 MiB it closes the files that were least recently used.
//
// A Cache and its files are not safe for concurrent use.
type Cache struct {
	files map[identity]*File
	now   uint64 // a logical clock that advances whenever a file is used

	maxDescriptors, maxBytes int
}

// An identity tells files apart, even if a file is overwritten in place or its inode is reused.
type identity struct {
	stall.Version
	content [sha256.Size]byte // set instead of Version for an image in memory
}

// NewCache returns an empty cache.
func NewCache() *Cache {
	return &Cache{files: make(map[identity]*File), maxDescriptors: 256, maxBytes: 64 << 20}
}

// Add returns the File for an open regular file, of which it reads only the headers. The cache
// closes file.
func (c *Cache) Add(file *stall.File) *File {
	id := identity{Version: file.Version()}
	f := c.files[id]
	switch {
	case f == nil || f.cache == nil || f.stalled():
		if f != nil {
			f.close()
		}
		f = new(File)
		f.image = f.own.open(file)
		return c.insert(id, f)
	case f.own.file == nil:
		f.own.file = file
	default:
		file.Close()
	}
	c.touch(f)
	c.trim()
	return f
}

// AddImage returns the File for a small image that exists only in memory, such as the vDSO. The
// caller must not change data afterwards.
func (c *Cache) AddImage(data []byte) *File {
	id := identity{content: sha256.Sum256(data)}
	if known := c.files[id]; known != nil {
		c.touch(known)
		return known
	}
	return c.insert(id, &File{image: imageOf(data)})
}

// Close closes every file. The cache stays usable.
func (c *Cache) Close() {
	for _, f := range c.files {
		f.close()
	}
	clear(c.files)
}

func (c *Cache) insert(id identity, f *File) *File {
	f.cache, c.files[id] = c, f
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
			descriptors++ // A closed file counts too, so that the number of closed files is also bounded.
			if f.debug.file != nil {
				descriptors++
			}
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
