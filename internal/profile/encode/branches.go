package encode

import (
	"encoding/binary"

	"golang.org/x/sys/unix"

	"phased/internal/isa"
	"phased/internal/symbols/addrspace"
	"phased/word"
)

// EntrySize is the size in bytes of a hardware branch record, struct perf_branch_entry.
const EntrySize = 24

type entry struct{ from, to, flags uint64 }

func entryAt(stack []byte, i int) entry {
	raw, order := stack[i*EntrySize:][:EntrySize], binary.LittleEndian
	return entry{order.Uint64(raw), order.Uint64(raw[8:]), order.Uint64(raw[16:])}
}

// isVoid reports whether the entry is an empty slot, or a branch on a mispredicted path.
func (e entry) isVoid() bool {
	const wrongPath = 1 // PERF_BR_SPEC_WRONG_PATH
	return e.from == 0 && e.to == 0 || e.flags>>24&3 == wrongPath
}

// isBranch reports whether the entry is an ordinary branch: not into or out of the kernel, and not the abort of a
// transaction.
func (e entry) isBranch() bool {
	const aborted = 1 << 3
	return e.from != 0 && int64(e.from|e.to) >= 0 && e.flags&aborted == 0
}

// kind returns the kind of branch according to the record alone. Most records have no type, and those count as
// conditional.
func (e entry) kind() word.Kind {
	switch e.flags >> 20 & 15 {
	case unix.PERF_BR_UNKNOWN, unix.PERF_BR_COND:
		return word.Conditional
	case unix.PERF_BR_UNCOND:
		return word.Jump
	case unix.PERF_BR_IND:
		return word.TableJump
	case unix.PERF_BR_CALL, unix.PERF_BR_COND_CALL:
		return word.Call
	case unix.PERF_BR_IND_CALL:
		return word.IndirectCall
	case unix.PERF_BR_RET, unix.PERF_BR_COND_RET:
		return word.Return
	}
	return word.Trap
}

// DecodeBranches returns the branches that a stack of hardware records stands for, oldest first. They are valid until the
// next call.
//
// The records come newest first, and list only taken branches. The branches not taken are found by decoding the
// code between one record's destination and the next record's source.
func (e *Encoder) DecodeBranches(code *addrspace.Space, stack []byte) []isa.Branch {
	e.branches = e.branches[:0]
	var previous entry
	for i := len(stack)/EntrySize - 1; i >= 0; i-- {
		next := entryAt(stack, i)
		if next.isVoid() {
			continue
		}
		if !next.isBranch() {
			previous = entry{to: next.to}
			continue
		}
		run := e.run(code, previous.to, next.from)
		// Skylake can report the newest record twice. A tight loop also repeats a record, but there the code leads
		// from the destination back to the source.
		if i == 0 && next.from == previous.from && next.to == previous.to && !run.possible {
			break
		}
		for _, passed := range run.passed {
			e.branches = append(e.branches, isa.Branch{From: next.from + passed.From, To: next.from + passed.To, Kind: word.Conditional})
		}
		kind := run.end
		if !run.read {
			kind = next.kind()
		}
		if kind != word.Plain { // A transfer from a plain instruction was an interrupt.
			e.branches = append(e.branches, isa.Branch{From: next.from, To: next.to, Kind: kind, Taken: true})
		}
		previous = next
	}
	return e.branches
}

// A run is the straight-line code from one record's destination to the next record's source.
type run struct {
	passed   []isa.Branch // the branches not taken, with addresses relative to the source
	end      word.Kind    // the kind of the source instruction
	read     bool         // the source could be decoded
	possible bool         // execution may have gone straight through the run
	version  uint32       // the table's version of the source's method number
}

// A runKey identifies a run by its last instruction and its length in bytes. The length is noStart if the start is
// unknown.
type runKey struct {
	end    word.Word
	length uint32
}

const (
	longestRun = 16 << 10 // bytes
	noStart    = longestRun + 1
)

func (e *Encoder) run(code *addrspace.Space, start, end uint64) *run {
	key := runKey{code.Word(end), uint32(min(end-start, noStart))}
	if known, ok := e.runs[key]; ok && known.version == e.methods.Version(key.end.Method()) {
		return known
	}
	r := &run{possible: key.length != noStart, version: e.methods.Version(key.end.Method())}
	if decode := isa.DecoderFor(code.Machine()); decode != nil {
		e.reader.Reset(code, decode)
		var last isa.Instruction
		last, r.read = e.reader.At(end)
		if r.end = last.Kind; r.read && r.possible {
			r.passed, r.possible = e.walk(start, end)
		}
	}
	if !code.Volatile(end) {
		putBounded(e.runs, key, r)
	}
	return r
}

func (e *Encoder) walk(at, end uint64) (passed []isa.Branch, possible bool) {
	for at < end {
		in, ok := e.reader.At(at)
		if !ok || in.Kind != word.Plain && in.Kind != word.Conditional {
			return nil, false
		}
		if in.Kind == word.Conditional {
			passed = append(passed, isa.Branch{From: at - end, To: in.Target - end})
		}
		at += uint64(in.Len)
	}
	if at != end {
		return nil, false
	}
	return passed, true
}
