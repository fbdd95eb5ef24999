package hotspot

import (
	"phased/internal/isa"
	"phased/word"
)

// reach is how many bytes of code on each side of an address are examined.
const reach = 1024

// scopeAround returns the innermost scope that code with no desc of its own can be shown to lie in, or nil.
// The nearest desc alone shows nothing: it often belongs to a method that has ended, or has not yet begun.
func (b *blob) scopeAround(pc uint64, code listing) *scope {
	run, loop := b.scopeOfRun(pc, code), b.scopeOfLoop(pc, code)
	if run == nil || loop != nil && loop.depth > run.depth {
		return loop
	}
	return run
}

// scopeOfRun returns the scope that holds the descs on both sides, if the code runs straight from one to the other.
func (b *blob) scopeOfRun(pc uint64, code listing) *scope {
	i, _ := b.descAt(pc + 1)
	if i == 0 || i == len(b.descs) {
		return nil
	}
	before, after := b.descs[i-1], b.descs[i]
	s := commonScope(before.scope, after.scope)
	if s == nil || s.caller == nil {
		return nil
	}
	for at := before.pc; at < after.pc; {
		in, ok := isa.DecodeX86(code.from(at), at)
		if !ok || !fallsThrough(in.Kind) {
			return nil
		}
		at += uint64(in.Len)
	}
	return s
}

func fallsThrough(k word.Kind) bool {
	return k == word.Plain || k == word.Conditional || k == word.Call || k == word.IndirectCall
}

// scopeOfLoop returns the scope that holds all the descs of the innermost loop that has a safepoint poll.
// A poll belongs to the method whose loop it is, whereas a call could be in any method that the loop has inlined.
func (b *blob) scopeOfLoop(pc uint64, code listing) *scope {
	for at := pc; ; {
		in, ok := isa.DecodeX86(code.from(at), at)
		if !ok || in.Kind == word.Return {
			return nil
		}
		if at += uint64(in.Len); in.Kind != word.Conditional && in.Kind != word.Jump || in.Target > pc || in.Target < b.code {
			continue
		}
		first, _ := b.descAt(in.Target)
		end, _ := b.descAt(at)
		if first == end {
			continue
		}
		s, polls := b.descs[first].scope, false
		for _, d := range b.descs[first:end] {
			s, polls = commonScope(s, d.scope), polls || isPoll(code.from(d.pc))
		}
		if polls {
			return s
		} else if s == nil || s.caller == nil {
			return nil
		}
	}
}

// isPoll recognises "test eax, [register]".
func isPoll(code []byte) bool {
	if len(code) > 0 && code[0] == 0x41 {
		code = code[1:]
	}
	return len(code) > 1 && code[0] == 0x85 && code[1] < 8
}

// A listing is a copy of some code.
type listing struct {
	start uint64
	bytes []byte
}

// from returns the code from an address on, or nil if that was not copied.
func (l listing) from(address uint64) []byte {
	if address-l.start > uint64(len(l.bytes)) {
		return nil
	}
	return l.bytes[address-l.start:]
}

// has reports whether the code at an address starts in one of the given ways.
func (l listing) has(address uint64, ways ...string) bool {
	code := l.from(address)
	for _, way := range ways {
		if len(code) >= len(way) && string(code[:len(way)]) == way {
			return true
		}
	}
	return false
}
