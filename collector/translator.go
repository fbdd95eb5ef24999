package collector

import (
	"errors"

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
	tr.enable(p)
	codeID, miss := p.translations.codeID, s.Ip
	if codeID == 0 {
		return nil
	}
	tr.branches = tr.branches[:0]
	// A sample with another code id ran on translations of code that has been replaced.
	if s.Kind == bpf.SampleLookahead && s.Member.CodeId == codeID {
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
func (tr *translator) enable(p *process) {
	own := &p.translations
	if p.runtime != nil && !p.instance.wantsEverything() && p.instance.pace.Undirected > 0 {
		own.codeID = 0 // a script's machine code is no evidence
		return
	}
	if own.samples++; own.codeID == 0 && own.samples >= samplesBeforeTranslating && p.devices == noDevices {
		tr.assignCodeID(p)
	}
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
