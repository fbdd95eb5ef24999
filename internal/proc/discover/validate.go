package discover

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"phased/internal/proc"
)

// Validate returns what is wrong with the selector, and the key at fault.
func (s Selector) Validate() (key string, err error) {
	for _, c := range s.conditions() {
		if err := proc.CheckPattern(c[1]); err != nil {
			return c[0], err
		}
	}
	switch {
	case s == Selector{}:
		return "", errors.New("it says nothing of which processes are meant: give a unit, cgroup, name, exe or pid")
	case s.PID < 0:
		return "pid", errors.New("a pid is positive")
	case s.Exe != "" && !path.IsAbs(s.Exe):
		return "exe", fmt.Errorf("%q is not a whole path: begin it with /, or match by name", s.Exe)
	case strings.HasSuffix(s.Exe, "/"):
		return "exe", fmt.Errorf("%q is a folder: end it with a program's name, or with *", s.Exe)
	case strings.ContainsAny(s.Unit, "/ ,"):
		return "unit", fmt.Errorf("%q is not the name of a unit: give one name such as redis.service, or match a path by cgroup", s.Unit)
	case strings.HasSuffix(s.Normalised().Unit, "@.service"):
		return "unit", fmt.Errorf("%q is a template, which has no processes: put an instance's name or * after the @", s.Unit)
	}
	return "", nil
}

var (
	foreignSyntax = regexp.MustCompile(`^[\^~\s]|[$\s]$|\$[{A-Z]|\||\{.*,.*\}|\*\*`)
	hierarchy     = regexp.MustCompile(`^\d+:[^/]*:/`)
)

// Suspect calls warn for each key of a valid selector that is unlikely to match what was meant.
func (s Selector) Suspect(warn func(key string, err error)) {
	warnIf := func(suspect bool, key, format string, args ...any) {
		if suspect {
			warn(key, fmt.Errorf(format, args...))
		}
	}
	for _, c := range s.conditions() {
		warnIf(foreignSyntax.MatchString(c[1]), c[0], "%q is read as a glob, in which only *, ? and [] are special, and * does not cross a /", c[1])
	}
	warnIf(strings.Contains(s.Name, "/"), "name", "%q looks like a path, and a process's name has no folder: match it by exe, or give %q", s.Name, path.Base(s.Name))
	warnIf(path.Ext(s.Name) == ".service", "name", "%q looks like a unit: match it by unit", s.Name)
	warnIf(slices.Contains([]string{".timer", ".target", ".path", ".device", ".automount"}, path.Ext(s.Unit)),
		"unit", "a %s unit has no processes: give the service that it starts", path.Ext(s.Unit))
	warnIf(hierarchy.MatchString(s.Cgroup), "cgroup", "%q is a line of /proc/PID/cgroup: give only the path after the second colon", s.Cgroup)
	warnIf(strings.HasPrefix(path.Base(s.Cgroup), "cgroup."), "cgroup", "%q is a file of a cgroup: give its folder", s.Cgroup)
	warnIf(path.Dir(path.Join("/", s.Cgroup)) == "/" && path.Ext(s.Cgroup) == ".service",
		"cgroup", "a cgroup's path starts at the top, as in /system.slice/%s: give all of it, or match by unit", path.Base(s.Cgroup))
	if info, err := os.Stat(s.Exe); err == nil {
		warnIf(info.IsDir(), "exe", "%q is a folder: add a program's name, or /*", s.Exe)
		warnIf(info.Mode().IsRegular() && isScript(s.Exe), "exe", "%q is a script, so its process's program is the interpreter: match it by name or unit", s.Exe)
	}
}

func isScript(name string) bool {
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 2))
	return string(start) == "#!"
}
