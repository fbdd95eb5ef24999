package detector

import (
	"slices"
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
	// Cut says that the stack lacks its outer frames.
	Cut bool
	// Kernel says that the sample was taken in the kernel, so that it has frames but no At or Words.
	Kernel bool
	// Waiting says that the thread was not running. It too has frames but no At or Words.
	Waiting bool
	Thread  Thread
}

const (
	lineBytes   = 64
	maxBranches = 8 // of one sample
)

// A point is the features of a sample.
type point struct {
	time     time.Duration
	function *function // in which its time counts; nil unless it ran in user space
	stack    *stack    // nil if there is none
	halvings uint16    // of its phase's counts, when it was counted
	count    uint8     // of machine
	machine  [3 + maxBranches]feature
}

func (p *point) isWaiting() bool { return p.stack != nil && p.stack.kind == waits }

// features returns the point's features of one kind. A script's machine code changes as it is compiled, so it
// is evidence only against a model that has no calls.
func (p *point) features(k kind, hasCalls bool) []feature {
	switch {
	case k <= waits && p.stack != nil && p.stack.kind == k:
		return p.stack.calls
	case k <= waits, p.count == 0, hasCalls && p.stack != nil && p.stack.scripted:
		return nil
	case k == directions:
		return p.machine[directions-functions : p.count]
	}
	return p.machine[k-functions:][:1]
}

func (p *point) allowance(k kind) float64 {
	switch {
	case k == calls && p.count > 0:
		return callAllowance
	case k == waits, k == functions:
		return functionAllowance
	case k == instructions:
		return instructionAllowance
	}
	return lineAllowance
}

func (n *namer) point(s *Sample) point {
	p := point{time: s.Time, stack: n.stack(s)}
	if s.Kernel || s.Waiting {
		return p
	}
	f, x := n.function(s.At.Method()), &n.known.index
	if p.function = f; p.stack != nil && p.stack.frames[0].isScript() {
		p.function = p.stack.frames[0]
	}
	all := append(p.machine[:0],
		x.feature(functionTotal, functionBuckets+scatter(f.hash, 0)%smallRange),
		x.feature(lineTotal, lineBuckets+scatter(f.partHash, uint64(s.At.Offset()/lineBytes+1))%smallRange),
		x.feature(instructionTotal, instructionBuckets+s.At.Offset()%lineBytes/8))
	// Only a branch's first turn counts, so that it does not matter how far a sample's words go.
	method := s.At.Method()
	for _, w := range s.Words[:min(len(s.Words), 4*maxBranches)] {
		if w.Method() != method {
			f, method = n.function(w.Method()), w.Method()
		}
		branch, way := scatter(f.partHash, uint64(w.Offset()))%smallRange, uint16(untakenBuckets)
		if w.Taken() {
			way = takenBuckets
		}
		next := x.feature(branchBuckets+branch, way+branch)
		if len(all) < len(p.machine) && !slices.ContainsFunc(all, func(f feature) bool { return f.context == next.context }) {
			all = append(all, next)
		}
	}
	p.count = uint8(len(all))
	return p
}

const golden = 0x9E3779B97F4A7C15 // the multiplier of Fibonacci hashing

func scatter(seed, offset uint64) uint16 {
	h := (seed + offset) * golden
	return uint16((h ^ h>>32) * golden >> 48)
}
