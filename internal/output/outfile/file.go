// Package outfile opens the files that users name for output. It follows links, writes to devices,
// pipes and descriptors as they are, and keeps what a file held until its new content is safe.
package outfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const privateMode = 0o600

// Options say how to treat an existing file. A new file is always private to its owner.
type Options struct {
	Keep    bool // fail with [fs.ErrExist]
	Private bool // remove everyone's access but the owner's
}

// A File is an output whose content takes effect only when it is committed.
type File struct {
	// Dest is the file that the path leads to.
	Dest *os.File

	options Options
	draft   *os.File // takes the writes for a regular file that was there before
	path    string   // of a regular Dest, with no links in it
	created bool     // Dest is new, and not committed
}

// Create opens path, which is "-" for standard output. An existing file is unchanged until Commit.
func Create(path string, options Options) (f *File, err error) {
	f = &File{options: options}
	if fd, ok := Descriptor(path); ok {
		err = f.share(fd, path)
	} else {
		err = f.open(path)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (f *File) share(fd int, path string) (err error) {
	if fd == unix.Stdout {
		f.Dest = os.Stdout // through os.Stdout, a broken pipe ends the program quietly
	} else if f.Dest, err = duplicate(fd, path); err != nil {
		return err
	}
	info, err := f.Dest.Stat()
	if err == nil && f.options.Private && info.Mode().IsRegular() {
		if info.Size() > 0 {
			return fmt.Errorf("%s leads to a file that is not empty", path)
		}
		_ = f.Dest.Chmod(privateMode) // this fails under sudo -u, where the file belongs to the caller
	}
	return err
}

// open lets the kernel follow links, because it refuses those that others have planted in a shared folder.
func (f *File) open(path string) (err error) {
	before, absent := os.Stat(path)
	flags := os.O_WRONLY | os.O_CREATE
	if f.options.Keep && (absent != nil || before.Mode().IsRegular()) {
		flags |= os.O_EXCL
	}
	if f.Dest, err = os.OpenFile(path, flags, privateMode); err != nil {
		return err
	}
	info, err := f.Dest.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	f.path, _ = filepath.EvalSymlinks(path)
	if f.created = absent != nil && info.Size() == 0 && owner(info).Uid == uint32(os.Geteuid()); f.created {
		return nil
	}
	if f.options.Private {
		if err := f.checkOwner(info); err != nil {
			return err
		}
	}
	if f.draft, err = os.CreateTemp(filepath.Dir(f.path), ".phased-"); err != nil {
		f.draft, err = os.CreateTemp("", "phased-")
	}
	return err
}

func owner(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }

// checkOwner refuses another user's file if it cannot be made private, or if anyone could have put it
// there to get what is written.
func (f *File) checkOwner(info fs.FileInfo) error {
	folder, err := os.Stat(filepath.Dir(f.path))
	if err != nil || owner(info).Uid == uint32(os.Geteuid()) {
		return err
	}
	if os.Geteuid() != 0 || folder.Mode()&0o002 != 0 && owner(folder).Uid != owner(info).Uid {
		return fmt.Errorf("%s belongs to another user, who could read it", f.path)
	}
	return nil
}

func (f *File) Write(p []byte) (int, error) {
	if f.draft != nil {
		return f.draft.Write(p)
	}
	return f.Dest.Write(p)
}

// Commit makes what has been written the file's content. Later writes add to it.
func (f *File) Commit() error {
	f.created = false
	if f.draft == nil {
		return nil
	}
	// Some file systems report that they are full only at a sync.
	if err := f.draft.Sync(); err != nil {
		return err
	}
	if f.draftCanReplace() && os.Rename(f.draft.Name(), f.path) == nil {
		old := f.Dest
		f.Dest, f.draft = f.draft, nil
		return old.Close()
	}
	if err := f.copyDraft(); err != nil {
		return err
	}
	return f.dropDraft()
}

// draftCanReplace gives the draft the destination's owner and mode. It reports whether an atomic rename
// would then change nothing but the content.
func (f *File) draftCanReplace() bool {
	info, err := f.Dest.Stat()
	if err != nil || !f.isAtPath() || owner(info).Nlink != 1 || attributes(f.Dest) != attributes(f.draft) {
		return false
	}
	mode := info.Mode()
	if f.options.Private {
		mode = privateMode
	}
	return f.draft.Chown(int(owner(info).Uid), int(owner(info).Gid)) == nil && f.draft.Chmod(mode) == nil
}

// attributes returns a file's extended attributes, which hold its access control list, for comparison.
func attributes(file *os.File) (all string) {
	const most = 64 << 10 // the kernel's limit, on the names and on each value
	buffer := make([]byte, most)
	size, _ := unix.Flistxattr(int(file.Fd()), buffer)
	for name := range strings.SplitSeq(string(buffer[:max(size, 0)]), "\x00") {
		size, _ := unix.Fgetxattr(int(file.Fd()), name, buffer)
		all += name + "\x00" + string(buffer[:max(size, 0)])
	}
	return all
}

func (f *File) isAtPath() bool {
	named, err := os.Lstat(f.path)
	opened, _ := f.Dest.Stat()
	return err == nil && os.SameFile(named, opened)
}

// copyDraft overwrites the destination with the draft, after reserving the disk space.
func (f *File) copyDraft() error {
	size, err := f.draft.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	err = unix.Fallocate(int(f.Dest.Fd()), unix.FALLOC_FL_KEEP_SIZE, 0, max(size, 1))
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	if f.options.Private {
		if err := f.Dest.Chmod(privateMode); err != nil {
			return err
		}
	}
	if _, err := io.Copy(f.Dest, io.NewSectionReader(f.draft, 0, size)); err != nil {
		return err
	}
	return f.Dest.Truncate(size)
}

func (f *File) dropDraft() error {
	draft := f.draft
	f.draft = nil
	return errors.Join(draft.Close(), os.Remove(draft.Name()))
}

// Close closes the file. Without a commit, a new file is removed and an old one is left unchanged.
func (f *File) Close() (err error) {
	if f.draft != nil {
		err = f.dropDraft()
	}
	if f.created && f.isAtPath() {
		err = os.Remove(f.path)
	}
	if f.Dest == nil || f.Dest == os.Stdout {
		return err
	}
	return errors.Join(err, f.Dest.Close())
}
