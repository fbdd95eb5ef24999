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
	codeID  uint16 // of the code outside its modules; 0 until it has been sampled
	shared  bool   // another process has had the same code id
	modules modules
	offered int // how many modules its instance had translated when it last took them; 0 once it has mapped more
}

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
		if module, ok := tr.moduleAt(p, miss); ok {
			tr.cache.TranslateIn(module, p.space, miss)
		} else {
			tr.cache.Translate(codeID, p.space, miss)
		}
		account.translationTime -= ownTime() - start
		p.instance.misses++
	}
	return tr.branches
}

// enable turns look-ahead on for a process that is known to map no device.
func (tr *translator) enable(p *process) {
	own := &p.translations
	if p.runtime != nil && !p.instance.wantsEverything() && p.instance.pace.Undirected > 0 {
		own.codeID = 0 // a script's machine code is no evidence
		return
	}
	if p.devices != noDevices {
		return
	}
	if own.codeID == 0 {
		*own = translations{codeID: tr.newCodeID(p.instance.collector)}
	}
	p.takeModules()
}

// newCodeID returns an unused code id. When the ids wrap around, it takes the old ones from all processes.
func (tr *translator) newCodeID(c *Collector) uint16 {
	generation := tr.cache.Generation()
	codeID := tr.cache.NewCodeID()
	if generation != tr.cache.Generation() {
		for _, p := range c.processes {
			p.translations = translations{}
			tr.sampler.Update(p.pid, p.member())
		}
		for _, in := range c.instances {
			in.translated = translatedModules{}
		}
	}
	return codeID
}
