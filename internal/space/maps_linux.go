package space

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// ReadMaps returns the mappings of a process: those that are executable, and the rest. It keeps
// the white space in their paths, which procfs does not.
func ReadMaps(pid int) (code, data []Mapping, err error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	if err != nil {
		return nil, nil, err
	}
	for line := range strings.Lines(string(text)) {
		m, executable, err := parseMapping(strings.TrimSuffix(line, "\n"))
		switch {
		case err != nil:
			return nil, nil, fmt.Errorf("mapping %q: %w", line, err)
		case executable:
			code = append(code, m)
		default:
			data = append(data, m)
		}
	}
	return code, data, nil
}

// parseMapping reads "start-end rwxp offset major:minor inode   path".
func parseMapping(line string) (m Mapping, executable bool, err error) {
	field := func(end string) (text string) {
		text, line, _ = strings.Cut(line, end)
		return text
	}
	number := func(end string, base int) uint64 {
		n, failure := strconv.ParseUint(field(end), base, 64)
		err = errors.Join(err, failure)
		return n
	}
	m.Start, m.End = number("-", 16), number(" ", 16)
	access := field(" ")
	m.Offset = number(" ", 16)
	m.Device = unix.Mkdev(uint32(number(":", 16)), uint32(number(" ", 16)))
	m.Inode = number(" ", 10)
	m.Path = strings.Clone(strings.ReplaceAll(strings.TrimLeft(line, " "), `\012`, "\n"))
	m.Writable = strings.Contains(access, "w")
	return m, strings.Contains(access, "x"), err
}

// MapsDeviceNode reports whether the file behind a process's mapping is a character device. It
// does not open that file.
func MapsDeviceNode(pid int, m Mapping) bool {
	file, err := cachedStat(unix.AT_FDCWD, fmt.Sprintf("/proc/%d/map_files/%x-%x", pid, m.Start, m.End))
	if err != nil { // the link needs privilege, and goes when the mapping is split
		var handle int
		if handle, err = locateInRoot(fmt.Sprintf("/proc/%d/root", pid), m.Path); err == nil {
			defer unix.Close(handle)
			file, err = cachedStat(handle, "")
		}
	}
	return err == nil && file.Mode&unix.S_IFMT == unix.S_IFCHR
}
