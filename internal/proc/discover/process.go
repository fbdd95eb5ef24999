package discover

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"phased/internal/proc"
)

// A Process reads from /proc only what a selector needs, and reads each entry once.
type Process struct {
	PID     int
	name    func() string
	exe     func() string
	args    func() []string
	root    func() root
	cgroups func() []string
	stat    func() proc.Info
}

// Look returns the process with the given pid. If there is none, it matches nothing.
func Look(pid int) *Process {
	p := new(Process)
	*p = Process{
		PID: pid,
		name: sync.OnceValue(func() string {
			name, _ := os.ReadFile(p.entry("comm"))
			return strings.TrimSuffix(string(name), "\n")
		}),
		exe: sync.OnceValue(func() string {
			exe, err := os.Readlink(p.entry("exe"))
			if os.IsNotExist(err) {
				exe, _ = os.Readlink(p.memoryEntry("exe"))
			}
			return strings.TrimSuffix(exe, " (deleted)")
		}),
		args: sync.OnceValue(p.readArguments),
		root: sync.OnceValue(func() root { return rootAt(p.entry("root")) }),
		cgroups: sync.OnceValue(func() (cgroups []string) {
			text, _ := os.ReadFile(p.entry("cgroup"))
			for line := range strings.Lines(string(text)) {
				if fields := strings.SplitN(strings.TrimSpace(line), ":", 3); len(fields) == 3 {
					// From inside a cgroup namespace, the host's cgroups lie above the root.
					cgroups = append(cgroups, path.Clean(fields[2]))
				}
			}
			return cgroups
		}),
		stat: sync.OnceValue(func() (stat proc.Info) {
			stat, _ = proc.Stat(pid)
			return stat
		}),
	}
	return p
}

func (p *Process) entry(name string) string { return fmt.Sprintf("/proc/%d/%s", p.PID, name) }

// memoryEntry is like entry, for entries that show memory. If the first thread has exited, only another
// thread's entry does.
func (p *Process) memoryEntry(name string) string {
	if p.stat().State == "Z" {
		name = fmt.Sprintf("task/%d/%s", proc.LiveThread(p.stat()), name)
	}
	return p.entry(name)
}

// OldestFirst orders processes so that parents come before their children.
func OldestFirst(a, b *Process) int {
	return cmp.Or(cmp.Compare(a.stat().Starttime, b.stat().Starttime), cmp.Compare(a.PID, b.PID))
}

// Parent returns the pid of the process's parent, or 0 if it has none.
func (p *Process) Parent() int { return p.stat().PPID }

// IsRunning is false for kernel threads and zombies, which have no memory, and for phased itself.
func (p *Process) IsRunning() bool {
	stat := p.stat()
	return p.PID != os.Getpid() && (stat.VSize > 0 || stat.State == "Z" && stat.NumThreads > 1)
}

// findCgroup returns the highest cgroup that holds the process and is wanted.
func (p *Process) findCgroup(wanted func(cgroup string) bool) (found string) {
	for _, cgroup := range slices.Backward(p.cgroups()) { // the unified hierarchy comes last
		for parent := ""; parent != cgroup && path.IsAbs(cgroup); parent, cgroup = cgroup, path.Dir(cgroup) {
			if wanted(cgroup) {
				found = cgroup
			}
		}
		if found != "" {
			break
		}
	}
	return found
}

var (
	containerID = regexp.MustCompile(`[/:-]([0-9a-f]{12})[0-9a-f]{52}(?:\.scope)?(?:/|$)`)
	podID       = regexp.MustCompile(`pod([0-9a-f]{8}(?:[-_]?[0-9a-f]{4}){3}[-_]?[0-9a-f]{12})`)
)

// Container returns the short id of the process's container and the UID of its pod, where its cgroup
// has them. Docker, containerd, CRI-O and Podman all put them there.
func (p *Process) Container() (container, pod string) { return containerOf(p.cgroups()) }

func containerOf(cgroups []string) (container, pod string) {
	for _, cgroup := range cgroups {
		if found := containerID.FindStringSubmatch(cgroup); found != nil {
			container = found[1]
		}
		if found := podID.FindStringSubmatch(cgroup); found != nil {
			pod = strings.ReplaceAll(found[1], "_", "-")
		}
	}
	return container, pod
}
