package collector

import (
	"phased/internal/proc/stall"
	"phased/internal/symbols/addrspace"
)

// A load from a device can change the device's state, so look-ahead never runs in a process that maps
// one. The BPF programs see every mapping that a member makes, before it is made. That leaves to this
// file the mappings that a process had when it joined.

// devices is what is known of the devices that a process maps.
type devices uint8

const (
	noDevices devices = iota
	devicesUnchecked
	mapsDevice
)

// mapsNoDevice reports whether the process is known to map no device. Checking takes a system call for
// each mapped file, so it is left until this is first asked.
func (p *process) mapsNoDevice() bool {
	if p.devices == devicesUnchecked {
		thread := p.liveThread
		found, err := stall.Call(&p.target.guard, func() bool { return addrspace.MayMapDevice(thread) }, func(bool) {})
		if err != nil {
			return false
		}
		if p.devices = noDevices; found {
			p.stopLookingAhead()
		}
	}
	return p.devices == noDevices
}

func (p *process) stopLookingAhead() {
	p.devices, p.translations = mapsDevice, translations{}
	p.target.collector.sampler.Update(p.pid, p.member())
}
