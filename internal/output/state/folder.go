// Package state keeps what must outlive phased: each target's known phases, and the commands that
// are owed to undo its tuning.
package state

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A Folder holds saved state. A nil Folder holds and keeps nothing.
type Folder struct {
	path     string
	warn     func(error)
	viewOnly bool
}

// Open makes the folder if need be, for its owner alone.
func Open(path string, warn func(error)) (*Folder, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("%w: give a state folder that you can write to", err)
	}
	if err := unix.Access(path, unix.W_OK); err != nil {
		return nil, fmt.Errorf("%s: %w: give a state folder that you can write to", path, err)
	}
	return &Folder{path: path, warn: warn}, nil
}

// View returns a folder whose phases can be read while another phased uses it. Nothing in it is
// made, locked or changed.
func View(path string, warn func(error)) *Folder {
	return &Folder{path: path, warn: warn, viewOnly: true}
}

// LockFile opens the empty file that is locked with flock on behalf of name.
func (f *Folder) LockFile(name string) (*os.File, error) {
	return os.OpenFile(filepath.Join(f.path, "."+name+".lock"), os.O_RDONLY|os.O_CREATE|plainFile, 0o600)
}

// commit renames a draft to path, and syncs the folder so that the rename survives a power cut.
func commit(draft, path string) error {
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := folder.Sync(); !errors.Is(err, unix.EINVAL) { // some file systems cannot sync a folder
		return err
	}
	return nil
}

// draftOf returns a free name for the next version of a file.
func draftOf(path string) string {
	_ = os.Remove(path + ".new") // a crash may have left one
	return path + ".new"
}
