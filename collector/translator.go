package collector

import (
	"errors"
	"fmt"

	"phased/bpf"
	"phased/collector/internal/lookahead"
	"phased/internal/isa"
	"phased/internal/proc/stall"
	"phased/internal/symbols/addrspace"
	"phased/word/profile"
)

// A translator keeps the look-ahead program supplied with the code that samples fall on.
type translator struct {
	sampler  *bpf.Sampler
	cache    *lookahead.Cache
	branches []isa.Branch
}

// translations says which translated code the look-ahead program runs for a process.
type translations struct {
	codeID  uint16 // 0 until the process has had samplesBeforeTranslating samples
	shared  bool   // another process has had the same code id
	samples int
}

// samplesBeforeTranslating avoids translating short-lived processes, such as most of those in a build.
const samplesBeforeTranslating = 3

// longEnoughPath is the number of transfers after which a path's miss is not worth translating.
const longEnoughPath = 20

// maxBlacklist bounds the sites that a summary lists.
const maxBlacklist = 4096

func newTranslator(sampler *bpf.Sampler) (*translator, error) {
	if err := sampler.WatchDevices(); err != nil {
		return nil, Problem{
			Cause: fmt.Sprintf("cannot watch for the mapping of devices (%v)", err),
			Fix:   "use Linux 6.1 or later, or an earlier one that allows fentry programs",
		}
	}
	cache, err := lookahead.New(sampler.Shared())
	if err != nil {
		return nil, err
	}
	if err := sampler.SetLookahead(cache.Program()); err != nil {
		return nil, errors.Join(err, cache.Close())
	}
	return &translator{sampler: sampler, cache: cache}, nil
}

// follow returns the branches on a sample's path, which are valid until the next call. If the path ended at a miss,
// follow translates that code for later samples.
func (tr *translator) follow(p *process, s *bpf.Sample) []isa.Branch {
	tr.enable(p, s)
	codeID, miss := p.translations.codeID, s.Ip
	if codeID == 0 {
		return nil
	}
	tr.branches = tr.branches[:0]
	// A sample with another code id ran on translations of code that has been replaced.
	if s.Kind == bpf.SampleLookahead && s.CodeId == codeID {
		tr.branches, miss = tr.cache.Path(s.Data[:s.Length], tr.branches)
		if verdict, ok := tr.cache.Blacklisted(s.Data[:s.Length]); ok && len(p.instance.summary.Blacklist) < maxBlacklist {
			p.instance.summary.Blacklist = append(p.instance.summary.Blacklist, profile.Blacklisted{At: p.space.Word(s.Ip), Reason: verdict.String()})
		}
	}
	if account := &p.instance.account; miss != 0 && len(tr.branches) < longEnoughPath && account.translationTime > 0 && p.space.Mapped(miss) {
		start := ownTime()
		tr.cache.Translate(codeID, p.space, miss)
		account.translationTime -= ownTime() - start
		p.instance.misses++
	}
	return tr.branches
}

// enable turns look-ahead on for a process, once it has had enough samples and is known to map no device.
func (tr *translator) enable(p *process, s *bpf.Sample) {
	own := &p.translations
	if s.MapsDevice && p.devices != mapsDevice {
		p.stopLookingAhead()
	}
	if own.samples++; own.samples < samplesBeforeTranslating && own.codeID == 0 || !p.mapsNoDevice() {
		return
	}
	if own.codeID == 0 {
		tr.assignCodeID(p)
	} else if s.CodeId == own.codeID {
		return
	}
	tr.sampler.Update(p.pid, p.member())
}

// assignCodeID gives a process the code id of another process that has the same code, or else a new id.
func (tr *translator) assignCodeID(p *process) {
	for _, other := range p.instance.processes {
		if other.translations.codeID != 0 && other.space.SameCode(p.space) {
			other.translations.shared = true
			p.translations.codeID, p.translations.shared = other.translations.codeID, true
			return
		}
	}
	p.translations.codeID, p.translations.shared = tr.newCodeID(p.instance.collector), false
}

// newCodeID returns an unused code id. When the ids wrap around, it takes the old ones from all processes.
func (tr *translator) newCodeID(c *Collector) uint16 {
	generation := tr.cache.Generation()
	codeID := tr.cache.NewCodeID()
	if generation != tr.cache.Generation() {
		for _, p := range c.processes {
			p.translations.codeID = 0
			tr.sampler.Update(p.pid, p.member())
		}
	}
	return codeID
}

// devices is what is known of the devices that a process maps. A load from a device can change its state, so
// look-ahead never runs in a process that maps one. The BPF programs see each new mapping before it is made.
// mapsNoDevice checks the mappings that a process already had when it joined.
type devices uint8

const (
	noDevices devices = iota
	devicesUnchecked
	mapsDevice
)

// mapsNoDevice reports whether the process is known to map no device. The check takes a system call for each mapped
// file, so it waits for the first call.
func (p *process) mapsNoDevice() bool {
	if p.devices == devicesUnchecked {
		thread := p.liveThread
		found, err := stall.Call(&p.instance.fileLimiter, func() bool { return addrspace.MayMapDevice(thread) }, func(bool) {})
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
	p.instance.collector.sampler.Update(p.pid, p.member())
}
