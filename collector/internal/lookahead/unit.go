package lookahead

import (
	"cmp"
	"slices"

	"phased/collector/internal/lookahead/micro"
	"phased/collector/internal/lookahead/translate"
	"phased/internal/isa"
	"phased/internal/isa/x86"
	"phased/word"
)

// A unit is the translation of consecutive instructions. Its buffers are reused for the next unit.
type unit struct {
	text     []byte
	ops      []micro.Op
	starts   []mark // each instruction, with its first micro-op
	exits    []mark // each direct transfer's destination, with its link
	volatile bool   // the code may be rewritten, so the first slot is its checksum
}

type mark struct {
	address uint64
	op      uint32
}

// read returns as much as can be read of size bytes at address.
func (u *unit) read(code Code, address uint64, size int) []byte {
	u.text = slices.Grow(u.text[:0], size)[:size]
	return u.text[:code.Read(address, u.text)]
}

// translate translates the instructions that begin in [start, end), and stops early at one for which covered is true.
// It reports whether it translated any.
func (u *unit) translate(code Code, start, end uint64, volatile bool, covered func(uint64) bool) bool {
	u.ops, u.starts, u.exits, u.volatile = u.ops[:0], u.starts[:0], u.exits[:0], volatile
	if volatile {
		u.ops = append(u.ops, micro.Op{})
	}
	// A checksum covers whole 8-byte words.
	base := start &^ 7
	text := u.read(code, base, int(end-base+x86.MaxLen+7)&^7)
	if volatile {
		text = text[:len(text)&^7]
	}
	end = min(end, base+uint64(len(text)))

	address := start
	for address < end && (address == start || !covered(address)) {
		address = u.add(text[address-base:], address)
	}
	if address == start {
		return false
	}
	u.ops = translate.AppendGoto(u.ops, address)
	u.exit(address)
	if volatile {
		*u.ops[0].Checksum() = micro.NewChecksum(base, text[:(address-base+7)&^7])
	}
	return true
}

// add translates one instruction, and returns the address of the next.
func (u *unit) add(text []byte, address uint64) uint64 {
	u.starts = append(u.starts, mark{address, uint32(len(u.ops))})
	var in x86.Instruction
	if !in.Decode(text, address) {
		u.ops = append(u.ops, micro.Op{Code: micro.Stop})
		return address + 1
	}
	first := len(u.ops)
	u.ops = translate.Append(u.ops, &in)
	kind := isa.KindX86(&in)
	if (kind == word.Conditional || kind == word.Jump || kind == word.Call) && u.ops[first].Code != micro.Stop {
		u.exit(in.Target())
	}
	return in.Next
}

// exit records the destination of the transfer that was added last.
func (u *unit) exit(to uint64) { u.exits = append(u.exits, mark{to, uint32(len(u.ops) - 1)}) }

func (u *unit) find(address uint64) (op uint32, ok bool) {
	i, ok := slices.BinarySearchFunc(u.starts, address, func(m mark, address uint64) int {
		return cmp.Compare(m.address, address)
	})
	if !ok {
		return 0, false
	}
	return u.starts[i].op, true
}

// link resolves the transfers within the unit, whose first slot will have the index base. Only the transfers that
// leave the unit stay in exits.
func (u *unit) link(base uint32) {
	u.exits = slices.DeleteFunc(u.exits, func(exit mark) bool {
		op, inside := u.find(exit.address)
		if inside {
			u.ops[exit.op].Link().Op = base + op
		}
		return inside
	})
}
