package collector

import (
	"phased/internal/proc/stall"
	"phased/internal/symbols/addrspace"
)

// A load from a device can change the device's state, so neither look-ahead nor the copy of a stack may
// reach one. The BPF programs see every mapping that a member makes, before it is part of the process.
// That leaves to this file the mappings that a process had when it joined.

// devices is what is known of the devices that a process maps.
type devices uint8

const (
	noDevices devices = iota
	devicesUnchecked
	mapsDevice
)

// checkedAtOnce is how many of an instance's processes are checked as they join. Checking takes a system
// call for each mapped file, so the others wait for their first sample.
const checkedAtOnce = 64

// checkDevices looks for devices among the mappings of a process that has not been checked.
func (p *process) checkDevices() {
	c := p.instance.collector
	if p.devices != devicesUnchecked || p.mapsUnread || c.sampler == nil || c.noDeviceWatch != nil {
		return
	}
	thread := p.liveThread
	found, err := stall.Call(&p.instance.fileLimiter, func() bool { return addrspace.MayMapDevice(thread) }, func(bool) {})
	if err != nil {
		return
	}
	if p.devices = noDevices; found {
		p.devices, p.translations = mapsDevice, translations{}
	}
	c.sampler.Update(p.pid, p.member())
}

// noteData takes a mapping that holds no code. Without BPF it is perf that copies stacks, and it reads on
// into whatever lies above one. So it is told to stop once the instance has mapped a device.
func (p *process) noteData(m addrspace.Mapping) {
	if in := p.instance; in.collector.sampler == nil && !in.mapsDevice && (addrspace.HasDevicePath(m) || p.isDeviceNode(m)) {
		in.mapsDevice, in.clocksStale, in.meter.threadsChanged, in.due = true, true, true, 0
	}
}

// A fileID identifies a file on this host.
type fileID struct{ device, inode uint64 }

// isDeviceNode looks at each mapped file once, since every program that starts maps the same few.
func (p *process) isDeviceNode(m addrspace.Mapping) bool {
	const mostKept = 1 << 12
	plain, id, thread := p.instance.collector.rings.plainFiles, fileID{m.Device, m.Inode}, p.liveThread
	if m.Inode == 0 || plain[id] {
		return false
	}
	found, err := stall.Call(&p.instance.fileLimiter, func() bool { return addrspace.IsDeviceNode(thread, m) }, func(bool) {})
	if len(plain) == mostKept {
		clear(plain)
	}
	plain[id] = !found && err == nil
	return found
}
