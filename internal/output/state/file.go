package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	maxFile = 32 << 20

	// plainFile keeps an open from following a link, or from waiting at a FIFO.
	plainFile = unix.O_NOFOLLOW | unix.O_NONBLOCK
)

// A File is a file in a state folder, locked against use by another phased.
type File struct {
	path string
	lock *os.File
	warn func(error)

	missing bool   // it did not exist when it was last loaded
	damaged []byte // the start of its content, if it was set aside as damaged
}

// A damagedError is a fault in a file itself, as opposed to a failure to read it, which may be temporary.
type damagedError struct{ error }

func (f *Folder) file(name string) *File {
	return &File{path: filepath.Join(f.path, name+".json"), warn: f.warn}
}

// Claim locks the named file, and loads it into value.
func (f *Folder) Claim(name string, value any) (_ *File, err error) {
	file := f.file(name)
	if file.lock, err = f.LockFile(name); err != nil {
		return nil, err
	}
	if unix.Flock(int(file.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		return nil, errors.Join(fmt.Errorf("another phased is using %s: give each its own state folder", file.path), file.Close())
	}
	if err := file.Load(value); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Load reads the file into value, if it exists. A damaged one is set aside.
func (f *File) Load(value any) error {
	text, err := f.read(value)
	if f.missing = errors.Is(err, fs.ErrNotExist); err == nil || f.missing {
		return nil
	}
	if !errors.As(err, new(damagedError)) {
		return fmt.Errorf("%w: make it readable, or delete it to start afresh", err)
	}
	aside := f.path + ".damaged-" + time.Now().UTC().Format("20060102T150405.000")
	if err := os.Rename(f.path, aside); err != nil {
		return err
	}
	f.damaged = append([]byte{}, text[:min(len(text), 1024)]...)
	f.warn(fmt.Errorf("%s cannot be used (%w): it was moved to %s, and phased starts afresh", f.path, err, aside))
	return nil
}

func (f *File) read(value any) ([]byte, error) {
	file, text, err := f.open(os.O_RDONLY)
	if err != nil {
		return text, err
	}
	defer file.Close()
	if err := json.Unmarshal(text, value); err != nil {
		return text, damagedError{err}
	}
	return text, nil
}

// Edit opens the file for changes in place, which need no free space, and returns it with its text.
func (f *File) Edit() (*os.File, []byte, error) { return f.open(os.O_RDWR) }

func (f *File) open(access int) (*os.File, []byte, error) {
	file, err := os.OpenFile(f.path, access|plainFile, 0)
	if errors.Is(err, unix.ELOOP) {
		return nil, nil, damagedError{errors.New("it is a link")}
	} else if err != nil {
		return nil, nil, err
	}
	text, err := trustedText(file)
	if err != nil {
		return nil, text, errors.Join(err, file.Close())
	}
	return file, text, nil
}

func trustedText(file *os.File) ([]byte, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if owner := int(info.Sys().(*syscall.Stat_t).Uid); owner != 0 && owner != os.Geteuid() {
		return nil, damagedError{errors.New("it belongs to another user")}
	}
	if !info.Mode().IsRegular() {
		return nil, damagedError{errors.New("it is not a regular file")}
	}
	text, err := io.ReadAll(io.LimitReader(file, maxFile))
	if err == nil && info.Size() > maxFile {
		err = damagedError{errTooLarge}
	}
	return text, err
}

var errTooLarge = fmt.Errorf("it is over %d MiB", maxFile>>20)

// Save replaces the file in one step, so that a crash leaves the old state or the new.
func (f *File) Save(value any) error {
	if err := f.replace(value); err != nil {
		return fmt.Errorf("cannot save %s: %w", f.path, err)
	}
	return nil
}

func (f *File) replace(value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if len(text) >= maxFile {
		return errTooLarge
	}
	draft := draftOf(f.path)
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append(text, '\n'))
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	return commit(draft, f.path)
}

// Close releases the file's lock.
func (f *File) Close() error { return f.lock.Close() }
