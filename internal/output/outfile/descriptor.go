package outfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

const maxLinks = 40 // as many as the kernel follows

// Descriptor returns the descriptor that path stands for, if it is "-" or leads into /proc/self/fd,
// as /dev/stdout and /dev/fd/3 do.
func Descriptor(path string) (fd int, ok bool) {
	if path == "-" {
		return unix.Stdout, true
	}
	descriptors, _ := os.Stat("/proc/self/fd")
	for range maxLinks {
		folder, name := filepath.Split(path) // unlike Dir, it leaves ".." for the kernel to resolve
		if info, err := os.Stat(folder + "."); err == nil && os.SameFile(info, descriptors) {
			fd, err := strconv.Atoi(name)
			return fd, err == nil
		}
		link, err := os.Readlink(path)
		if err != nil {
			break
		}
		if path = link; !filepath.IsAbs(link) {
			path = folder + link
		}
	}
	return 0, false
}

// duplicate copies a descriptor that phased inherited. Opening its path again would lose its offset and
// the append mode of >>, and would fail for a socket.
func duplicate(fd int, path string) (*os.File, error) {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	mode, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	// A descriptor that closes on exec was opened by phased itself.
	if err != nil || flags&unix.FD_CLOEXEC != 0 || mode&unix.O_ACCMODE == unix.O_RDONLY {
		return nil, fmt.Errorf("%s is not open for writing", path)
	}
	if fd, err = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0); err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}
