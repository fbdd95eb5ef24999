package discover

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/procfs"
)

var (
	cgroupPaths = limitedCache[string, string]{lifetime: linkLifetime}
	unitNames   = limitedCache[string, string]{lifetime: linkLifetime}
)

// cgroupPath turns a path that leads into a cgroup file system into what /proc/PID/cgroup would say.
// It leaves any other path as it is.
func cgroupPath(pattern string) string {
	return cgroupPaths.get(pattern, func() string {
		resolved := resolveStart(pattern)
		for _, mount := range cgroupMounts() {
			if below, ok := strings.CutPrefix(resolved+"/", mount.MountPoint+"/"); ok {
				return path.Join(mount.Root, below)
			}
		}
		return pattern
	})
}

// resolveStart follows the links in the longest prefix of an absolute path that exists.
func resolveStart(name string) string {
	if resolved, err := filepath.EvalSymlinks(name); err == nil || name == "/" {
		return resolved
	}
	return path.Join(resolveStart(path.Dir(name)), path.Base(name))
}

// cgroupMounts returns the cgroup mounts, followed by the usual mount points, since users may name those
// even where phased sees nothing mounted.
var cgroupMounts = sync.OnceValue(func() []*procfs.MountInfo {
	mounts, _ := procfs.GetMounts()
	mounts = slices.DeleteFunc(mounts, func(m *procfs.MountInfo) bool { return m.FSType != "cgroup" && m.FSType != "cgroup2" })
	slices.Reverse(mounts) // a later mount hides an earlier one
	return append(mounts, &procfs.MountInfo{MountPoint: "/sys/fs/cgroup/unified", Root: "/"}, &procfs.MountInfo{MountPoint: "/sys/fs/cgroup", Root: "/"})
})

var unitFolders = []string{"/etc/systemd/system", "/run/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system"}

// unitName returns the name of a unit's cgroup. For an alias, such as sshd for ssh, that is the name of
// the unit that the alias links to.
func unitName(unit string) string {
	return unitNames.get(unit, func() string {
		for _, folder := range unitFolders {
			file := path.Join(folder, unit)
			if _, err := os.Lstat(file); err != nil {
				continue
			}
			if to, _ := os.Readlink(file); path.Ext(to) == path.Ext(unit) && !strings.Contains(to, "@.") {
				return path.Base(to)
			}
			break
		}
		return unit
	})
}
