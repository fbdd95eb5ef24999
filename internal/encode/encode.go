// Package encode turns addresses and branches into the words of a sample.
package encode

import (
	"debug/elf"

	"phased/internal/flow"
	"phased/internal/profile"
	"phased/internal/space"
	"phased/word"
)

const maxSites = 1 << 16

// An Encoder encodes the samples of one target.
type Encoder struct {
	methods   *word.Table
	withPaths bool
	sites     map[word.Word]site // by sampled instruction
	reader    flow.Reader
}

// A site is the branch that follows an instruction. It holds while neither's method number is reused.
type site struct {
	word               word.Word
	atVersion, version uint32
}

// New returns an encoder for spaces that share the given table. It fills in each sample's Path only
// if withPaths is set.
func New(methods *word.Table, withPaths bool) *Encoder {
	return &Encoder{methods: methods, withPaths: withPaths, sites: map[word.Word]site{}}
}

// Encode sets the words of a sample that was taken at ip, from the branches known to be next to it.
// If none of them gives a word, it becomes a site sample.
func (e *Encoder) Encode(s *profile.Sample, code *space.Space, ip uint64, branches []flow.Branch) {
	s.At, s.Words, s.Path = code.Word(ip), s.Words[:0], s.Path[:0]
	for _, branch := range branches {
		if !branch.Kind.IsWord() && !e.withPaths {
			continue
		}
		from := code.Word(branch.From).WithTaken(branch.Taken)
		if branch.Kind.IsWord() {
			s.Words = append(s.Words, from)
		}
		if e.withPaths {
			s.Path = append(s.Path, profile.Step{From: from, To: code.Word(branch.To), Kind: branch.Kind})
		}
	}
	s.Directed = len(s.Words) > 0
	if !s.Directed {
		s.Words = append(s.Words, e.site(code, ip, s.At))
	}
}

func (e *Encoder) site(code *space.Space, ip uint64, at word.Word) word.Word {
	if known, ok := e.sites[at]; ok && e.methods.Use(at.Method(), known.atVersion) && e.methods.Use(known.word.Method(), known.version) {
		return known.word
	}
	decode := Decoder(code.Machine())
	if decode == nil {
		return at
	}
	e.reader.Reset(code, decode)
	next := code.Word(e.reader.Next(ip))
	if !code.Volatile(ip) {
		if len(e.sites) == maxSites {
			clear(e.sites)
		}
		e.sites[at] = site{next, e.methods.Version(at.Method()), e.methods.Version(next.Method())}
	}
	return next
}

// Decoder returns the decoder for a machine's code, or nil if there is none.
func Decoder(machine elf.Machine) flow.Decoder {
	if machine == elf.EM_X86_64 {
		return flow.DecodeX86
	}
	return nil
}
