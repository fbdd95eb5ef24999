package addrspace

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// ReadMaps returns a process's executable mappings and its other mappings. Unlike package procfs, it keeps the
// white space in their paths.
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

// MayMapDevice reports whether reading a process's memory could touch a device. It reports true if it cannot tell.
func MayMapDevice(pid int) bool {
	code, data, err := ReadMaps(pid)
	var last Mapping
	for _, m := range append(code, data...) {
		if m.Inode != last.Inode || m.Path != last.Path {
			if last = m; isDevice(pid, m) {
				return true
			}
		}
	}
	return err != nil
}

// isDevice reports whether m may map a device, without opening the file. Its rules match is_device in
// bpf/members.h.
func isDevice(pid int, m Mapping) bool {
	if HasDevicePath(m) {
		return true
	}
	if !hasPrefix(m.Path, "/") || strings.TrimSuffix(m.Path, deletedSuffix) == "/dev/zero" {
		return false
	}
	file, err := cachedStat(unix.AT_FDCWD, fmt.Sprintf("/proc/%d/map_files/%x-%x", pid, m.Start, m.End))
	if err != nil { // The link needs privilege, and disappears when the mapping is split.
		if hasPrefix(m.Path, "/memfd:", "/SYSV", "/anon_hugepage", "/[aio]") {
			return false
		}
		var handle int
		if handle, err = locateInRoot(fmt.Sprintf("/proc/%d/root", pid), m.Path); err == nil {
			defer unix.Close(handle)
			file, err = cachedStat(handle, "")
		}
	}
	return err != nil || file.Mode&unix.S_IFMT == unix.S_IFCHR
}

// HasDevicePath reports whether the path of a mapping shows it to be a device's. It makes no system call.
func HasDevicePath(m Mapping) bool {
	if strings.HasPrefix(m.Path, "/dev/") {
		return !hasPrefix(m.Path, "/dev/zero", "/dev/shm/", "/dev/hugepages/")
	}
	return hasPrefix(m.Path, "/sys/", "/proc/", "/dmabuf:") ||
		hasPrefix(m.Path, "anon_inode:") && !hasPrefix(m.Path, "anon_inode:[io_uring]", "anon_inode:[perf_event]", "anon_inode:bpf-map")
}

func hasPrefix(path string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
}

// IsDeviceNode reports whether the path of a mapping leads to a device, wherever that is. Unlike [MayMapDevice]
// it says no if the file or the process has gone.
func IsDeviceNode(pid int, m Mapping) bool {
	file, err := cachedStat(unix.AT_FDCWD, fmt.Sprintf("/proc/%d/root%s", pid, m.Path))
	return err == nil && file.Mode&unix.S_IFMT == unix.S_IFCHR && m.Path != "/dev/zero"
}
