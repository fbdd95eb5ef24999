package history

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// A file is counted as the whole blocks that it takes, and its entry in the folder.
	blockSize = 4096
	entrySize = 256
	// Segments this old go first, so that a target that is long gone does not keep its share.
	staleAfter = 7 * 24 * time.Hour
	// The history does not grow into the last twentieth of a disk, or this much if that is less. Saved phases and undos need it.
	mostReserved = 256 << 20
)

// A file is a segment that a folder holds or is about to.
type file struct {
	segment
	size int64
	lost atomic.Bool // nothing more may be written to it
}

func room(size int64) int64 {
	if size == 0 {
		return 0
	}
	return (size+blockSize-1)/blockSize*blockSize + entrySize
}

// A share is one target's part of a folder.
type share struct {
	files []*file // the oldest first
	used  int64
}

// A folder keeps the files of a history within a limit.
type folder struct {
	path    string
	warn    func(error)
	lock    *os.File // nil until it is open
	shares  map[string]*share
	used    int64
	ceiling int64 // what was used when the disk became nearly full, or 0 if it is not
}

// open makes and locks the folder, and counts what it holds. It does nothing the second time.
func (d *folder) open() error {
	if d.lock != nil {
		return nil
	}
	if err := os.MkdirAll(d.path, 0o700); err != nil {
		return err
	}
	lock, err := os.OpenFile(d.path, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	if unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		return errors.Join(fmt.Errorf("another phased is using %s: give each its own state folder", d.path), lock.Close())
	}
	segments, err := list(d.path)
	if err != nil {
		return errors.Join(err, lock.Close())
	}
	d.lock, d.shares, d.used = lock, map[string]*share{}, blockSize
	for _, s := range segments {
		if info, err := os.Lstat(filepath.Join(d.path, s.name())); err == nil {
			d.grow(&file{segment: s}, max(1, info.Size()))
		}
	}
	return nil
}

func (d *folder) close() error {
	if d.lock == nil {
		return nil
	}
	return d.lock.Close()
}

// grow counts more bytes for a file.
func (d *folder) grow(f *file, by int64) {
	s := d.shares[f.target]
	if s == nil {
		s = new(share)
		d.shares[f.target] = s
	}
	if f.size == 0 {
		s.files = append(s.files, f)
	}
	more := room(f.size+by) - room(f.size)
	f.size, s.used, d.used = f.size+by, s.used+more, d.used+more
}

// append adds bytes to a file, after it has made room for them.
func (d *folder) append(f *file, bytes []byte, limit int64) error {
	if limit == 0 || f.lost.Load() {
		f.lost.Store(true)
		return nil
	}
	isNew, size := f.size == 0, int64(len(bytes))
	if more := room(f.size+size) - room(f.size); more > 0 {
		limit = d.limitForDisk(limit)
		if blockSize+room(f.size+size) > limit {
			return errors.New("there is no room for it: raise history, or free some of the disk")
		}
		if err := d.shrink(limit-more, f); err != nil {
			return err
		}
	}
	flags := os.O_WRONLY | os.O_APPEND | unix.O_NOFOLLOW | unix.O_NONBLOCK
	if isNew {
		flags |= os.O_CREATE | os.O_EXCL
		_ = os.Mkdir(d.path, 0o700) // in case it was deleted to clear the history
	}
	// Opening it each time takes no descriptor for each instance, and shows if it has been deleted.
	out, err := os.OpenFile(filepath.Join(d.path, f.name()), flags, 0o600)
	if err != nil {
		return err
	}
	written, err := out.Write(bytes)
	if isNew && err != nil {
		return errors.Join(err, out.Close(), os.Remove(out.Name()))
	}
	d.grow(f, int64(written))
	return errors.Join(err, out.Close())
}

// limitForDisk lowers the limit to the present size while the disk is nearly full.
func (d *folder) limitForDisk(limit int64) int64 {
	var disk unix.Statfs_t
	if unix.Fstatfs(int(d.lock.Fd()), &disk) != nil || disk.Bavail >= min(disk.Blocks/20, mostReserved/uint64(max(1, disk.Bsize))) {
		d.ceiling = 0
		return limit
	}
	if d.ceiling == 0 {
		d.ceiling = d.used
		d.warn(fmt.Errorf("the disk of %s is nearly full, so the history will not grow until there is room", d.path))
	}
	return min(limit, d.ceiling)
}

// shrink deletes files other than keep, until no more than limit is used.
func (d *folder) shrink(limit int64, keep *file) error {
	for d.used > limit {
		f := d.nextToDrop(keep)
		if f == nil {
			return errors.New("there is no room for it: raise history")
		}
		if err := os.Remove(filepath.Join(d.path, f.name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		f.lost.Store(true)
		s := d.shares[f.target]
		if s.files[0] != f { // it comes after keep
			s.files[1] = s.files[0]
		}
		s.files, s.used, d.used = s.files[1:], s.used-room(f.size), d.used-room(f.size)
	}
	return nil
}

// nextToDrop returns the oldest file of the target that uses most, so that a busy target cannot push out a quiet one.
func (d *folder) nextToDrop(keep *file) (chosen *file) {
	var most int64
	for _, s := range d.shares {
		at := slices.IndexFunc(s.files, func(f *file) bool { return f != keep })
		switch {
		case at < 0:
		case time.Since(s.files[at].start) > staleAfter:
			return s.files[at]
		case s.used > most:
			chosen, most = s.files[at], s.used
		}
	}
	return chosen
}
