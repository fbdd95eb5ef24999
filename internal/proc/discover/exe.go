package discover

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// maxEntries bounds the names that are read to expand one glob, since a process chooses its own root.
const maxEntries = 1 << 14

// runs reports whether a process's program is a file that pattern now leads to, from our root or from its own.
func (p *Process) runs(pattern string) bool {
	exe := p.exe()
	if exe == "" || matches(pattern, exe) {
		return exe != ""
	}
	leadsThere := func(r root) bool {
		to := followed.get(rootedPattern{r.id, pattern}, func() destinations { return follow(r.path, pattern) })
		return to.files[exe] || to.folders[path.Dir(exe)] && matches(path.Base(pattern), path.Base(exe))
	}
	return leadsThere(ourRoot) || p.root().id != ourRoot.id && leadsThere(p.root())
}

// nearMissByExe returns an error if a process has the wanted program's name but its path cannot be read.
func (p *Process) nearMissByExe(pattern string) error {
	if p.exe() != "" || !p.isNamed(path.Base(pattern)) {
		return nil
	}
	if _, err := os.Readlink(p.entry("exe")); !os.IsPermission(err) {
		return nil
	}
	return fmt.Errorf("pid %d may be meant, but phased may not read its program's path: run as its owner, use sudo, or grant CAP_SYS_PTRACE", p.PID)
}

// A root is a process's root folder.
type root struct {
	path string
	id   rootID
}

type rootID struct{ mount, inode uint64 }

var ourRoot = rootAt("/")

// rootAt uses only cached attributes, because the file system might not answer.
func rootAt(path string) root {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_DONT_SYNC, unix.STATX_INO|unix.STATX_MNT_ID, &stat) != nil {
		return root{}
	}
	return root{path, rootID{stat.Mnt_id, stat.Ino}}
}

type rootedPattern struct {
	root    rootID
	pattern string
}

// destinations are the paths that a pattern leads to, spelt as /proc/PID/exe would spell them. The
// folders are kept too, since a program may have been deleted while it runs.
type destinations struct{ folders, files map[string]bool }

var followed = limitedCache[rootedPattern, destinations]{lifetime: linkLifetime}

func follow(root, pattern string) destinations {
	fd, err := unix.Open(root, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return destinations{}
	}
	defer unix.Close(fd)
	w, folders := walk{root: fd, entriesLeft: maxEntries}, []string{""}
	parts := strings.Split(strings.TrimPrefix(pattern, "/"), "/")
	for _, part := range parts[:len(parts)-1] {
		folders = w.expand(folders, part, fs.ModeDir|fs.ModeSymlink)
	}
	return destinations{w.resolve(folders), w.resolve(w.expand(folders, parts[len(parts)-1], fs.ModeSymlink))}
}

// A walk follows paths below a root. Neither ".." nor a link can lead out of the root.
type walk struct{ root, entriesLeft int }

func (w *walk) open(name string, flags uint64) (int, error) {
	return unix.Openat2(w.root, "/"+name, &unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS})
}

// expand returns the paths in folders that match one part of a pattern. A glob matches only entries of
// the given kinds.
func (w *walk) expand(folders []string, part string, kinds fs.FileMode) (found []string) {
	for _, folder := range folders {
		if !strings.ContainsAny(part, globCharacters) {
			found = append(found, folder+"/"+part)
			continue
		}
		for _, entry := range w.list(folder) {
			if entry.Type()&kinds != 0 && matches(part, entry.Name()) {
				found = append(found, folder+"/"+entry.Name())
			}
		}
	}
	return found
}

func (w *walk) list(folder string) []fs.DirEntry {
	if w.entriesLeft <= 0 {
		return nil
	}
	fd, err := w.open(folder, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil
	}
	file := os.NewFile(uintptr(fd), descriptorPath(fd))
	defer file.Close()
	entries, _ := file.ReadDir(w.entriesLeft)
	w.entriesLeft -= len(entries)
	return entries
}

func (w *walk) resolve(names []string) map[string]bool {
	resolved := map[string]bool{}
	for _, name := range names {
		if fd, err := w.open(name, unix.O_PATH); err == nil {
			destination, _ := os.Readlink(descriptorPath(fd))
			resolved[destination] = true
			_ = unix.Close(fd)
		}
	}
	return resolved
}

func descriptorPath(fd int) string { return fmt.Sprint("/proc/self/fd/", fd) }
