package hotspot

import (
	"encoding/binary"
	"time"

	"phased/internal/symbols/runtimes"
	"phased/internal/symbols/unwind"
)

// A site is what is known of an address in a blob.
type site struct {
	blob    *blob
	since   time.Duration // the blob may not have been there at an earlier tick
	methods []*method     // innermost first

	isReturn bool   // a frame can return here
	callee   uint64 // of the call that returns here, if the code shows it
	stage    stage  // for a frame that was interrupted here
}

type siteKey struct {
	pc          uint64
	interrupted bool
}

// A stage says how much of its frame a function has built, where the stack pointer alone does not show that.
type stage uint8

const (
	complete  stage = iota
	fpOnTop         // the frame has only the return address and the caller's frame pointer
	fpUnsaved       // the frame has its full size, but the caller's frame pointer is still in its register
)

// siteAt returns nil if it cannot be known what was at the address at the tick.
func (v *vm) siteAt(pc uint64, interrupted bool) *site {
	key := siteKey{pc, interrupted}
	s, known := v.sites.Get(key)
	if !known || !v.isCurrent(s.blob) {
		if s = v.readSite(key); s == nil {
			return nil
		}
		if known {
			s.since = runtimes.Now()
		}
		v.sites.Put(key, s)
		v.held += 100 + 8*len(s.methods)
	}
	if v.tick < s.since {
		return nil
	}
	return s
}

func (v *vm) readSite(key siteKey) *site {
	pc, b := key.pc, v.blobAt(key.pc)
	if b == nil {
		return nil
	}
	s := &site{blob: b, since: b.since}
	start := max(b.start, pc-reach)
	code := listing{start, v.read(start, int(min(pc+reach, b.start+uint64(b.size))-start))}
	if code.bytes == nil {
		return nil
	}
	i, hasDesc := b.descAt(pc)
	s.callee, s.isReturn = callBefore(pc, code)
	s.isReturn = s.isReturn || hasDesc || b.isDeoptHandler(pc)
	s.stage = b.stageAt(pc, code)
	if b.kind != compiled {
		return s
	}
	var inner *scope
	if hasDesc && (!key.interrupted || isPoll(code.from(pc))) {
		inner = b.descs[i].scope
	} else {
		inner = b.scopeAround(pc, code)
	}
	if inner == nil {
		inner = &scope{method: b.method}
	}
	for ; inner != nil; inner = inner.caller {
		m := v.methodAt(inner.method)
		if m == nil {
			return nil
		}
		s.since = max(s.since, m.since)
		// The VM's own linkers of method handles are nmethods that have no frame.
		if !m.hidden && b.frameSize != 0 {
			s.methods = append(s.methods, m)
		}
	}
	return s
}

func (b *blob) isDeoptHandler(pc uint64) bool {
	return pc == b.deoptHandlers[0] || pc == b.deoptHandlers[1]
}

// callBefore reports whether a call returns to an address, and gives its callee if the code shows that.
func callBefore(pc uint64, code listing) (callee uint64, ok bool) {
	const loadR10, callR10 = "\x49\xba", "\x41\xff\xd2"
	if code.has(pc-13, loadR10) && code.has(pc-3, callR10) {
		return binary.LittleEndian.Uint64(code.from(pc - 11)), true
	}
	before := code.from(pc - unwind.CallSize)
	if len(before) < unwind.CallSize {
		return 0, false
	}
	return unwind.X86.Call([unwind.CallSize]byte(before), pc)
}

// These are the instructions that build and remove frames. Some have two encodings.
const (
	pushFP, popFP         = "\x55", "\x5d"
	setFP, setFPReversed  = "\x48\x8b\xec", "\x48\x89\xe5"
	growShort, growLong   = "\x48\x83\xec", "\x48\x81\xec"
	storeFP, storeFPFar   = "\x48\x89\x6c\x24", "\x48\x89\xac\x24"
	savedFPAndReturnBytes = 16
)

func (b *blob) stageAt(pc uint64, code listing) stage {
	const growLength = 7
	grows := code.has(pc, growShort, growLong)
	switch {
	case code.has(pc, popFP),
		code.has(pc-1, pushFP) && (grows || code.has(pc, setFP, setFPReversed)),
		code.has(pc-4, pushFP+setFP, pushFP+setFPReversed) && grows:
		return fpOnTop
	case code.has(pc, storeFP, storeFPFar) && code.has(pc-growLength, growLong):
		return fpUnsaved
	}
	return complete
}
