package collector

import (
	"slices"
	"strings"

	"phased/internal/space"
	"phased/internal/stall"
)

// maxUnvetted is how many mappings may wait for [process.vet].
const maxUnvetted = 64

// suspect notes a mapping from which a load may reach a device. Most devices show by their paths, but
// a node can be anywhere. Finding that out takes a system call, so it waits until the process is worth
// translating.
func (p *process) suspect(m space.Mapping) {
	under := func(folder string) bool { return strings.HasPrefix(m.Path, folder) }
	switch {
	case p.device, p.target.collector.translator == nil, under("/dev/zero"):
	case under("/dev/") && !under("/dev/shm/") && !under("/dev/hugepages/"),
		under("/sys/"), under("/proc/"), under("anon_inode:[vfio"), under("/dmabuf:"):
		p.stopLookingAhead()
	case m.Inode != 0:
		if p.unvetted = append(p.unvetted, m); len(p.unvetted) == maxUnvetted && !p.vet() {
			p.stopLookingAhead()
		}
	}
}

// vet looks for devices among the files that have yet to be vetted, and reports whether the process is
// known to map none.
func (p *process) vet() bool {
	if files := p.unvetted; len(files) > 0 {
		isDevice := func(m space.Mapping) bool { return space.MapsDeviceNode(p.pid, m) }
		found, err := stall.Call(&p.target.guard, func() bool { return slices.ContainsFunc(files, isDevice) }, func(bool) {})
		if err != nil {
			return false
		}
		if p.unvetted = nil; found {
			p.stopLookingAhead()
		}
	}
	return !p.device
}

func (p *process) stopLookingAhead() {
	p.device, p.unvetted, p.translations = true, nil, translations{}
	p.target.collector.sampler.Update(p.pid, p.member())
}
