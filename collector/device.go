package collector

import (
	"strings"

	"phased/internal/space"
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
		if p.unvetted = append(p.unvetted, m); len(p.unvetted) == maxUnvetted {
			p.vet()
		}
	}
}

// vet looks for devices among the files that were mapped since it was last called.
func (p *process) vet() {
	for _, m := range p.unvetted {
		if space.MapsDeviceNode(p.pid, m) {
			p.stopLookingAhead()
			break
		}
	}
	p.unvetted = nil
}

func (p *process) stopLookingAhead() {
	p.device, p.translations = true, translations{}
	p.target.collector.sampler.Update(p.pid, p.member())
}
