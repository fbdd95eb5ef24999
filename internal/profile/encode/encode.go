// Package encode turns addresses and branches into the words of a sample.
package encode

import (
	"phased/internal/isa"
	"phased/internal/symbols/addrspace"
	"phased/internal/symbols/kernel"
	"phased/word"
	"phased/word/profile"
)

// maxCached bounds the entries in each of an Encoder's caches.
const maxCached = 1 << 16

// An Encoder encodes the samples of one instance.
type Encoder struct {
	// SkipSites gives a sample with no branches its own instruction as its word, which saves reading the code.
	SkipSites bool

	methods   *word.Table
	withPaths bool
	sites     map[word.Word]site // by sampled instruction
	runs      map[runKey]*run
	branches  []isa.Branch
	reader    isa.Reader

	symbols      *kernel.Symbols
	kernelFrames map[uint64]kernelFrame // by address
	addresses    []uint64               // of the latest stack
}

// A site is the first branch after an instruction. It is valid until the method number of the instruction or of
// the branch is reused.
type site struct {
	word               word.Word
	atVersion, version uint32
}

// New returns an encoder for spaces that share the given table. It fills in each sample's Path only
// if withPaths is set.
func New(methods *word.Table, withPaths bool) *Encoder {
	return &Encoder{methods: methods, withPaths: withPaths, sites: map[word.Word]site{}, runs: map[runKey]*run{}, kernelFrames: map[uint64]kernelFrame{}}
}

// Encode fills in a sample that was taken at ip, from the branches executed just before or after it. If none of
// them gives a word, the sample becomes a site sample.
func (e *Encoder) Encode(s *profile.Sample, code *addrspace.Space, inKernel bool, ip uint64, branches []isa.Branch) {
	*s = profile.Sample{Time: s.Time, Period: s.Period, Kernel: inKernel, Words: s.Words[:0], Path: s.Path[:0], Frames: s.Frames[:0]}
	if inKernel {
		return
	}
	s.At = code.Word(ip)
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
	if !s.Directed && e.SkipSites {
		s.Words = append(s.Words, s.At)
	} else if !s.Directed {
		s.Words = append(s.Words, e.site(code, ip, s.At))
	}
}

func (e *Encoder) site(code *addrspace.Space, ip uint64, at word.Word) word.Word {
	if known, ok := e.sites[at]; ok && e.methods.Use(at.Method(), known.atVersion) && e.methods.Use(known.word.Method(), known.version) {
		return known.word
	}
	decode := isa.DecoderFor(code.Machine())
	if decode == nil {
		return at
	}
	e.reader.Reset(code, decode)
	next := code.Word(e.reader.Next(ip))
	if !code.Volatile(ip) {
		putBounded(e.sites, at, site{next, e.methods.Version(at.Method()), e.methods.Version(next.Method())})
	}
	return next
}

func putBounded[K comparable, V any](cache map[K]V, key K, value V) {
	if len(cache) == maxCached {
		clear(cache)
	}
	cache[key] = value
}
