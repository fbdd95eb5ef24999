// Package state keeps what must outlive phased: each target's known phases, and the commands that
// are owed to undo its tuning.
package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

const maxFile = 32 << 20

// A Folder holds saved state. A nil Folder holds and keeps nothing.
type Folder struct {
	path string
	warn func(error)
}

// Open makes the folder if need be, for its owner alone.
func Open(path string, warn func(error)) (*Folder, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("%w: give a state folder that you can write to", err)
	}
	var stat unix.Stat_t
	if err := errors.Join(unix.Stat(path, &stat), unix.Access(path, unix.W_OK)); err != nil {
		return nil, fmt.Errorf("%s: %w: give a state folder that you can write to", path, err)
	}
	return &Folder{path: path, warn: warn}, nil
}

// A File is one file of a folder, which no other phased is using. A nil File keeps nothing.
type File struct {
	path string
	lock *os.File
	warn func(error)
}

// Claim takes a file, and reads it into value if it exists. A damaged one is set aside.
func (f *Folder) Claim(name string, value any) (*File, error) {
	if f == nil {
		return nil, nil
	}
	file := &File{path: filepath.Join(f.path, name+".json"), warn: f.warn}
	var err error
	if file.lock, err = os.OpenFile(filepath.Join(f.path, "."+name+".lock"), os.O_RDONLY|os.O_CREATE|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0o600); err != nil {
		return nil, err
	}
	if unix.Flock(int(file.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		return nil, errors.Join(fmt.Errorf("another phased is using %s: give each its own state folder", file.path), file.Close())
	}
	if err := file.read(value); err != nil && !errors.Is(err, fs.ErrNotExist) {
		aside := file.path + ".damaged-" + time.Now().UTC().Format("20060102T150405.000")
		if err := os.Rename(file.path, aside); err != nil {
			return nil, errors.Join(err, file.Close())
		}
		f.warn(fmt.Errorf("%s cannot be used (%w): it was moved to %s, and phased starts afresh", file.path, err, aside))
	}
	return file, nil
}

func (f *File) read(value any) error {
	file, err := os.OpenFile(f.path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		return err
	}
	if stat.Uid != 0 && int(stat.Uid) != os.Geteuid() {
		return errors.New("it belongs to another user")
	}
	text, err := io.ReadAll(io.LimitReader(file, maxFile))
	if err != nil {
		return err
	}
	return json.Unmarshal(text, value)
}

// Save replaces the file in one step, so that a crash leaves the old state or the new.
func (f *File) Save(value any) {
	if f == nil {
		return
	}
	if err := f.replace(value); err != nil {
		f.warn(fmt.Errorf("cannot save %s: %w", f.path, err))
	}
}

func (f *File) replace(value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	draft := f.path + ".new"
	_ = os.Remove(draft) // a crash may have left one
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append(text, '\n'))
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	return os.Rename(draft, f.path)
}

// Close gives the file up.
func (f *File) Close() error {
	if f == nil {
		return nil
	}
	return f.lock.Close()
}
