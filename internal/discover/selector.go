// Package discover finds the processes that a user means.
package discover

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strconv"
	"strings"
)

// A Selector matches the processes that meet all its conditions. Each but the pid may be a glob.
type Selector struct {
	PID    int
	Name   string
	Exe    string
	Cgroup string // and the cgroups below it
	Unit   string
}

// Validate returns what is wrong with the selector, and the key that it is wrong in.
func (s Selector) Validate() (key string, err error) {
	for _, c := range s.conditions() {
		if _, err := path.Match(c[1], ""); err != nil {
			return c[0], fmt.Errorf("%q is not a pattern: close each [, and escape with \\", c[1])
		}
	}
	switch {
	case s == Selector{}:
		return "", errors.New("it says nothing of which processes are meant: give a unit, cgroup, name, exe or pid")
	case s.PID < 0:
		return "pid", errors.New("a pid is positive")
	case s.Exe != "" && !path.IsAbs(s.Exe):
		return "exe", fmt.Errorf("%q is not a whole path: begin it with /, or match by name", s.Exe)
	}
	return "", nil
}

func (s Selector) conditions() (given [][2]string) {
	pid := ""
	if s.PID != 0 {
		pid = strconv.Itoa(s.PID)
	}
	for _, c := range [][2]string{{"unit", s.Unit}, {"cgroup", s.Cgroup}, {"name", s.Name}, {"exe", s.Exe}, {"pid", pid}} {
		if c[1] != "" {
			given = append(given, c)
		}
	}
	return given
}

func (s Selector) String() string {
	var parts []string
	for _, c := range s.conditions() {
		parts = append(parts, c[0]+" "+c[1])
	}
	return strings.Join(parts, " and ")
}

// Title returns a name for the target.
func (s Selector) Title() string { return path.Base(s.conditions()[0][1]) }

// Normalised returns the selector in the terms that the kernel uses.
func (s Selector) Normalised() Selector {
	if resolved, err := filepath.EvalSymlinks(s.Exe); s.Exe != "" && err == nil {
		s.Exe = resolved
	}
	if s.Cgroup != "" {
		s.Cgroup = path.Join("/", s.Cgroup)
		for _, mount := range []string{"/sys/fs/cgroup/unified/", "/sys/fs/cgroup/"} {
			if below, ok := strings.CutPrefix(s.Cgroup+"/", mount); ok {
				s.Cgroup = path.Join("/", below)
			}
		}
	}
	switch path.Ext(s.Unit) {
	case ".service", ".scope", ".slice", ".socket", ".mount", ".swap", ".*":
	default:
		if s.Unit != "" {
			s.Unit += ".service"
		}
	}
	return s
}

// Match reports whether a normalised selector matches a process. If it does so by cgroup or unit,
// group is the cgroup whose processes belong together.
func (s Selector) Match(p *Process) (group string, ok bool) {
	if s.PID != 0 && s.PID != p.PID || s.Name != "" && !p.isNamed(s.Name) || s.Exe != "" && !matches(s.Exe, p.exe()) {
		return "", false
	}
	if s.Cgroup != "" {
		if group = p.findCgroup(func(cgroup string) bool { return matches(s.Cgroup, cgroup) }); group == "" {
			return "", false
		}
	}
	if s.Unit != "" {
		if group = p.findCgroup(func(cgroup string) bool { return matches(s.Unit, path.Base(cgroup)) }); group == "" {
			return "", false
		}
	}
	return group, p.IsRunning()
}

// matches tries the pattern as plain text too, since systemd's names are full of backslashes.
func matches(pattern, text string) bool {
	matched, _ := path.Match(pattern, text)
	return text != "" && (matched || pattern == text)
}
