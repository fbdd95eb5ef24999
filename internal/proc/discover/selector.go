// Package discover finds the processes that a user means.
package discover

import (
	"path"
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

// Normalised returns the selector with its optional parts filled in. It follows no links, since they may change.
func (s Selector) Normalised() Selector {
	if s.Cgroup != "" {
		s.Cgroup = path.Join("/", s.Cgroup)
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
	if s.PID != 0 && s.PID != p.PID || s.Name != "" && !p.isNamed(s.Name) || s.Exe != "" && !p.runs(s.Exe) {
		return "", false
	}
	if s.Cgroup != "" {
		wanted := cgroupPath(s.Cgroup)
		if group = p.findCgroup(func(cgroup string) bool { return matches(wanted, cgroup) }); group == "" {
			return "", false
		}
	}
	if s.Unit != "" {
		wanted := unitName(s.Unit)
		isUnit := func(cgroup string) bool {
			return matches(s.Unit, path.Base(cgroup)) || wanted == path.Base(cgroup)
		}
		if group = p.findCgroup(isUnit); group == "" {
			return "", false
		}
	}
	return group, p.IsRunning()
}

// NearMiss explains why a process that does not match may still be the intended one, or returns nil.
func (s Selector) NearMiss(p *Process) (why error) {
	if s.Name != "" && !p.isNamed(s.Name) {
		why, s.Name = p.nearMissByName(s.Name), ""
	} else if s.Exe != "" {
		why, s.Exe = p.nearMissByExe(s.Exe), ""
	}
	if why != nil {
		if _, ok := s.Match(p); ok {
			return why
		}
	}
	return nil
}

const globCharacters = `*?[\`

// matches tries the pattern as plain text too, since systemd's names are full of backslashes.
func matches(pattern, text string) bool {
	matched, _ := path.Match(pattern, text)
	return text != "" && (matched || pattern == text)
}
