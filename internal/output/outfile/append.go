package outfile

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// Start returns the first bytes of a regular file, enough to tell its type. It returns nil for other files.
func Start(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 16))
	return start
}

// Append opens a file to add lines to. It refuses one that is not text, such as a profile or a program.
func Append(path string, mode os.FileMode) (*os.File, error) {
	// A log can begin with zeros, after a crash or after it was truncated under its writer.
	if bytes.IndexByte(bytes.TrimLeft(Start(path), "\x00"), 0) >= 0 {
		return nil, fmt.Errorf("%s is not text, and events would damage it", path)
	}
	if fd, ok := Descriptor(path); ok {
		return duplicate(fd, path)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, mode)
	if err != nil {
		return nil, err
	}
	// If the shell redirected standard output or error to the same file with >, writes to that stream
	// would overwrite our lines. Make the stream append too.
	opened, _ := file.Stat()
	for fd, standard := range map[int]*os.File{unix.Stdout: os.Stdout, unix.Stderr: os.Stderr} {
		if info, err := standard.Stat(); err == nil && info.Mode().IsRegular() && os.SameFile(info, opened) {
			if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0); err == nil {
				_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, flags|unix.O_APPEND)
			}
		}
	}
	return file, nil
}
