package proc

import (
	"bytes"
	"io/fs"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The files here are read several times a second. An ordinary system call wakes the Go runtime's monitor thread, and
// with procfs's parsing that came to a quarter of phased's CPU time. So the calls are raw, and must not block.

func rawOpen(path string) (int, error) {
	name, cwd := append([]byte(path), 0), unix.AT_FDCWD
	fd, _, errno := unix.RawSyscall(unix.SYS_OPENAT, uintptr(cwd), uintptr(unsafe.Pointer(&name[0])), unix.O_RDONLY|unix.O_CLOEXEC)
	if errno != 0 {
		return 0, &fs.PathError{Op: "open", Path: path, Err: errno}
	}
	return int(fd), nil
}

// Close closes a file of /proc.
func Close(fd int) { _, _, _ = unix.RawSyscall(unix.SYS_CLOSE, uintptr(fd), 0, 0) }

// rawRead makes a call that fills buf from the start of a file, or from where a folder was last read.
func rawRead(call uintptr, fd int, buf []byte) ([]byte, error) {
	n, _, errno := unix.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(&buf[0])), uintptr(len(buf)), 0, 0, 0)
	if errno != 0 {
		return nil, errno
	}
	return buf[:n], nil
}

// ReadFile reads one of the kernel's short files, which never block, into buf.
func ReadFile(path string, buf []byte) ([]byte, error) {
	fd, err := rawOpen(path)
	if err != nil {
		return nil, err
	}
	defer Close(fd)
	return rawRead(unix.SYS_PREAD64, fd, buf)
}

// Threads returns a process's threads: none, if it has gone.
func Threads(pid int) (threads []Thread) {
	fd, err := rawOpen("/proc/" + strconv.Itoa(pid) + "/task")
	if err != nil {
		return nil
	}
	defer Close(fd)
	var buf [4096]byte
	for {
		entries, _ := rawRead(unix.SYS_GETDENTS64, fd, buf[:])
		if len(entries) == 0 {
			return threads
		}
		_, _, names := unix.ParseDirent(entries, -1, nil)
		for _, name := range names {
			if tid, err := strconv.Atoi(name); err == nil {
				threads = append(threads, Thread{pid, tid})
			}
		}
	}
}

// parseNumbers fills values from the first fields of a line, and returns how many of those were numbers.
func parseNumbers(text []byte, values []uint64) (n int) {
	for field := range bytes.FieldsSeq(text) {
		value, err := strconv.ParseUint(string(bytes.TrimPrefix(field, []byte("-"))), 0, 64)
		if err != nil || n == len(values) {
			break
		}
		values[n] = value
		n++
	}
	return n
}
