package detector

import (
	"cmp"
	"hash/fnv"
	"math"
	"time"

	"phased/word"
)

// A Sample is what was seen at one moment of a program's run.
type Sample struct {
	Time time.Duration // on any clock that does not run backwards
	At   word.Word     // the instruction that was running; if that is not known, the first of Words
	// Words are the branches executed just before or after At. Leave them out if their directions are not known.
	Words []word.Word

	// Frames are the method numbers of the call stack, innermost first, if there is one.
	Frames []uint16
	// Cut says that the stack lacks outer frames which others of the same code may have.
	Cut bool
	// Kernel says that the sample was taken in the kernel, so that it has frames but no At or Words.
	Kernel bool
	Thread Thread
}

// Features are hashed into tallies of fixed size, so that a phase takes the same memory in any
// program. The hashes come from names, and so outlive method numbers and addresses.
const (
	functionBuckets = 1024
	lineBuckets     = 1024
	siteBuckets     = 1024
	lineBytes       = 64                 // of code
	golden          = 0x9E3779B97F4A7C15 // the multiplier of Fibonacci hashing
	maxSites        = 16                 // of one sample
)

// A point is the features of a sample. However many words a sample has, it is one piece of evidence.
type point struct {
	time     time.Duration
	function *function // nil in the kernel
	stack    *stack    // nil if there is none
	whole    bool      // the stack is evidence
	line     uint16
	inLine   uint8  // the offset of its instruction into the line
	ahead    uint16 // the bucket of the function that its words lead to
	count    uint16 // of sites
	sites    [maxSites]outcome
}

// An outcome is how often a branch was reached and taken within one sample.
type outcome struct {
	site           uint16
	reached, taken uint8
}

func (o outcome) share() float32 { return float32(o.taken) / float32(o.reached) }

type name struct{ Function, Object string }

func (n name) compare(other name) int {
	return cmp.Or(cmp.Compare(n.Function, other.Function), cmp.Compare(n.Object, other.Object))
}

func (n name) hash() uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(n.Object + "\x00" + n.Function)) // a hash takes all that it is given
	return h.Sum64()
}

func (n name) bucket() uint16 { return scatter(n.hash(), 0) % functionBuckets }

// A function is what the detector keeps of a method.
type function struct {
	name
	bucket  uint16
	seed    uint64 // for the hashes of its lines and sites
	version uint32 // of its number
}

// functions finds the function behind a method number.
type functions struct {
	methods  *word.Table
	known    *Library
	byNumber []*function
	stacks   map[stackKey]*stack
	frames   []*function // scratch
}

func newFunction(n name) *function { return &function{name: n, bucket: n.bucket(), seed: n.hash()} }

func (fs *functions) byMethod(number uint16) *function {
	for len(fs.byNumber) <= int(number) {
		fs.byNumber = append(fs.byNumber, nil)
	}
	version := fs.methods.Version(number)
	if f := fs.byNumber[number]; f != nil && f.version == version {
		return f
	}
	f, m := newFunction(nameOf(fs.methods, number)), fs.methods.Method(number)
	fs.known.noteBuild(m.Object, m.BuildID)
	f.seed, f.version, fs.byNumber[number] = f.seed+uint64(m.Part)*word.MethodSize, version, f
	return f
}

func nameOf(methods *word.Table, number uint16) name {
	m := methods.Named(number)
	return name{m.Function, m.Object}
}

func (fs *functions) point(s Sample) point {
	p := point{time: s.Time, stack: fs.stack(&s)}
	if p.whole = p.stack != nil && !s.Cut; s.Kernel {
		return p
	}
	f := fs.byMethod(s.At.Method())
	p.function, p.line = f, scatter(f.seed, s.At.Offset()/lineBytes+1)%lineBuckets
	p.inLine = uint8(s.At.Offset() % lineBytes)
	method := s.At.Method()
	for _, w := range s.Words[:min(len(s.Words), math.MaxUint8)] {
		if w.Method() != method {
			f, method = fs.byMethod(w.Method()), w.Method()
		}
		p.note(scatter(f.seed, w.Offset())%siteBuckets, w.Taken())
	}
	p.ahead = f.bucket
	return p
}

func (p *point) note(site uint16, taken bool) {
	i := uint16(0)
	for i < p.count && p.sites[i].site != site {
		i++
	}
	if i == maxSites {
		return
	}
	p.count = max(p.count, i+1)
	o := &p.sites[i]
	o.site = site
	o.reached++
	if taken {
		o.taken++
	}
}

func scatter(seed uint64, offset uint16) uint16 {
	h := (seed + uint64(offset)) * golden
	return uint16((h ^ h>>32) * golden >> 48)
}
