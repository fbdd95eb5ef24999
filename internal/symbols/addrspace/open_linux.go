package addrspace

import (
	"errors"
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

var errNotRegular = errors.New("not a regular file")

// OpenInRoot opens a regular file for reading as if root were the root directory: neither ".." nor
// a symbolic link leads out of it.
func OpenInRoot(root, path string) (*os.File, error) {
	handle, err := locateInRoot(root, path)
	if err != nil {
		return nil, err
	}
	return reopenRegular(handle, path)
}

// locateInRoot returns an O_PATH descriptor for a file of any kind.
func locateInRoot(root, path string) (int, error) {
	dir, err := unix.Open(root, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, &fs.PathError{Op: "open", Path: root, Err: err}
	}
	defer unix.Close(dir)
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS}
	handle, err := unix.Openat2(dir, path, &how)
	for tries := 0; errors.Is(err, unix.EAGAIN) && tries < 8; tries++ { // a rename raced with ".."
		handle, err = unix.Openat2(dir, path, &how)
	}
	if err != nil {
		return -1, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return handle, nil
}

// openLink opens the regular file behind one of the links in /proc.
func openLink(path string) (*os.File, error) {
	handle, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return reopenRegular(handle, path)
}

// reopenRegular closes an O_PATH descriptor and returns the same file open for reading, if it is a regular file.
// Merely opening a device or a FIFO can have effects or block, so the type is checked first, through the
// descriptor so that the file cannot be swapped.
func reopenRegular(handle int, path string) (*os.File, error) {
	defer unix.Close(handle)
	if !isRegular(handle) {
		return nil, &fs.PathError{Op: "open", Path: path, Err: errNotRegular}
	}
	// Without O_NONBLOCK, the holder of a lease could keep us waiting.
	fd, err := unix.Open("/proc/self/fd/"+strconv.Itoa(handle), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	// If O_NONBLOCK stayed set, Go would add the file to its poller, which can wait on the file system and hold up
	// all other I/O.
	_ = unix.SetNonblock(fd, false) // fails only for a bad descriptor
	return os.NewFile(uintptr(fd), path), nil
}

// cachedStat returns what the kernel knows of a file without asking its file system.
func cachedStat(dir int, path string) (file unix.Statx_t, err error) {
	err = unix.Statx(dir, path, unix.AT_EMPTY_PATH|unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE|unix.STATX_INO, &file)
	return file, err
}

func isRegular(handle int) bool {
	var file unix.Stat_t
	var system unix.Statfs_t
	if unix.Fstat(handle, &file) != nil || file.Mode&unix.S_IFMT != unix.S_IFREG || unix.Fstatfs(handle, &system) != nil {
		return false
	}
	switch system.Type {
	case unix.PROC_SUPER_MAGIC, unix.SYSFS_MAGIC, unix.DEBUGFS_MAGIC, unix.TRACEFS_MAGIC:
		return false // Files of these kernel file systems only look regular.
	}
	return true
}
