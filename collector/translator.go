package collector

import (
	"errors"
	"fmt"

	"phased/bpf"
	"phased/collector/internal/lookahead"
	"phased/internal/isa"
	"phased/word/profile"
)

// A translator keeps the look-ahead program supplied with the code that samples fall on.
type translator struct {
	sampler  *bpf.Sampler
	cache    *lookahead.Cache
	branches []isa.Branch
}

// translations is a process's standing with the look-ahead program.
type translations struct {
	space   uint16 // 0 until the process has proved worth translating
	shared  bool   // another process has had the same space
	samples int
}

// worthTranslating is how many samples a process must give first. Most processes of a build end sooner.
const worthTranslating = 3

// farEnough is the number of transfers after which a miss is not worth answering.
const farEnough = 20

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
	if err := sampler.Follow(cache.Program()); err != nil {
		return nil, errors.Join(err, cache.Close())
	}
	return &translator{sampler: sampler, cache: cache}, nil
}

// follow returns the branches that were found ahead of a sample, and clears the way for the next
// sample there. They are valid until the next call.
func (tr *translator) follow(p *process, s *bpf.Sample) []isa.Branch {
	tr.admit(p, s)
	space, miss := p.translations.space, s.Ip
	if space == 0 {
		return nil
	}
	tr.branches = tr.branches[:0]
	// A sample with another space ran on translations of code that had been replaced.
	if s.Kind == bpf.SampleLookahead && s.Space == space {
		tr.branches, miss = tr.cache.Path(s.Data[:s.Length], tr.branches)
		if verdict, ok := tr.cache.Blacklisted(s.Data[:s.Length]); ok && len(p.target.summary.Blacklist) < maxBlacklist {
			p.target.summary.Blacklist = append(p.target.summary.Blacklist, profile.Blacklisted{At: p.code.Word(s.Ip), Reason: verdict.String()})
		}
	}
	if ledger := &p.target.ledger; miss != 0 && len(tr.branches) < farEnough && ledger.translating > 0 && p.code.Mapped(miss) {
		start := ownTime()
		tr.cache.Translate(space, p.code, miss)
		ledger.translating -= ownTime() - start
		p.target.misses++
	}
	return tr.branches
}

// admit turns look-ahead on for a process, once it is worth translating and is known to map no device.
func (tr *translator) admit(p *process, s *bpf.Sample) {
	own := &p.translations
	if s.MapsDevice && p.devices != mapsDevice {
		p.stopLookingAhead()
	}
	if own.samples++; own.samples < worthTranslating && own.space == 0 || !p.mapsNoDevice() {
		return
	}
	if own.space == 0 {
		tr.giveSpace(p)
	} else if s.Space == own.space {
		return
	}
	tr.sampler.Update(p.pid, p.member())
}

// giveSpace lets a process share the translations of another that has the same code, or else starts afresh.
func (tr *translator) giveSpace(p *process) {
	for _, twin := range p.target.processes {
		if twin.translations.space != 0 && twin.code.SameCode(p.code) {
			twin.translations.shared = true
			p.translations.space, p.translations.shared = twin.translations.space, true
			return
		}
	}
	p.translations.space, p.translations.shared = tr.newSpace(p.target.collector), false
}

// newSpace returns an unused space. When the ids start again, it takes all the old ones back.
func (tr *translator) newSpace(c *Collector) uint16 {
	generation := tr.cache.Generation()
	space := tr.cache.NewSpace()
	if generation != tr.cache.Generation() {
		for _, p := range c.processes {
			p.translations.space = 0
			tr.sampler.Update(p.pid, p.member())
		}
	}
	return space
}

func (tr *translator) close() error {
	if tr == nil {
		return nil
	}
	return tr.cache.Close()
}
