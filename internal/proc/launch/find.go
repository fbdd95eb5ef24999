package launch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
)

// The exit statuses that shells give for a command that cannot be run.
const (
	notExecutable = 126
	notFound      = 127
)

// An Error is a failure to find a command.
type Error struct {
	error
	Status int
}

// Find returns the path of a command, as execvp would.
func Find(name string) (string, error) {
	failure := Error{fmt.Errorf("there is no command %q: check its name, or give its path", name), notFound}
	for _, path := range candidates(name) {
		_, err := exec.LookPath(path)
		if err == nil {
			return path, nil
		}
		// A folder of PATH that cannot be searched says nothing about the command.
		if _, missing := os.Stat(path); missing == nil || path == name && !errors.Is(err, fs.ErrNotExist) {
			failure = Error{fmt.Errorf("cannot run %q: %w: give a file that you may execute", path, errors.Unwrap(err)), notExecutable}
		}
	}
	return "", failure
}

func candidates(name string) (paths []string) {
	if name == "" {
		return nil
	}
	if strings.Contains(name, "/") {
		return []string{name}
	}
	folders, set := os.LookupEnv("PATH")
	if !set {
		folders = "/bin:/usr/bin"
	}
	for folder := range strings.SplitSeq(folders, ":") {
		paths = append(paths, cmp.Or(folder, ".")+"/"+name)
	}
	return paths
}
