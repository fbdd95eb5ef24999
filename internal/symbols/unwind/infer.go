package unwind

import (
	"slices"

	"golang.org/x/arch/x86/x86asm"
)

// MaxInferred bounds the code that [Arch.InferRule] is given.
const MaxInferred = 16 << 10

// calleeSaved gives the DWARF numbers of the registers that a function must restore.
var calleeSaved = map[x86asm.Arg]uint8{x86asm.RBX: 3, x86asm.RBP: 6, x86asm.R12: 12, x86asm.R13: 13, x86asm.R14: 14, x86asm.R15: 15}

// A path is a way through a function. Its pointers are in terms of the registers at its start.
type path struct {
	at     int
	sp, fp location // undefined once they have a value that is not known
	popped []location
}

// InferRule finds the rule of a function that has no table, by following its code from an offset to a return and
// adding up what it does to the stack on the way. It returns nil if it finds no way, and on arm64.
func (a *Arch) InferRule(function []byte, offset int) (rule *Rule) {
	if a != X86 {
		return nil
	}
	a.follow(function, offset, func(p *path, in x86asm.Inst) bool {
		if (in.Op == x86asm.RET || isTailCall(in)) && p.sp.kind == isRegister {
			rule = p.rule()
		}
		return rule == nil
	})
	return rule
}

// follow takes each way from an offset into a function, for as long as visit returns true. Visit is shown each
// instruction before it is executed, with the path already pointing at the next.
func (a *Arch) follow(function []byte, offset int, visit func(*path, x86asm.Inst) bool) {
	const maxInstructions = 1024
	paths := []path{{at: offset, sp: location{kind: isRegister, base: a.sp}, fp: location{kind: isRegister, base: a.fp}}}
	for seen := map[int]bool{}; len(paths) > 0 && len(seen) < maxInstructions; {
		p := paths[len(paths)-1]
		if paths = paths[:len(paths)-1]; p.at < 0 || p.at >= len(function) || seen[p.at] {
			continue
		}
		seen[p.at] = true
		in, ok := decode(function[p.at:])
		p.at += in.Len
		switch distance, isRelative := in.Args[0].(x86asm.Rel); {
		case !ok, in.Op == x86asm.UD2, in.Op == x86asm.HLT, in.Op == x86asm.INT:
			continue
		case !visit(&p, in):
			return
		case isRelative && in.Op != x86asm.CALL:
			paths = append(paths, path{p.at + int(distance), p.sp, p.fp, slices.Clip(p.popped)})
		}
		if in.Op != x86asm.JMP && in.Op != x86asm.RET {
			p.execute(in)
			paths = append(paths, p)
		}
	}
}

// FrameSize returns how far the frame pointer lies above the stack pointer at an offset into a function, by following
// the code from its start. If no way leads there, as through a jump table, it goes by the function's first call.
func (a *Arch) FrameSize(function []byte, offset int) (size uint64, ok bool) {
	if a != X86 {
		return 0, false
	}
	a.follow(function, 0, func(p *path, in x86asm.Inst) bool {
		arrived := p.at == offset
		if arrived || !ok && in.Op == x86asm.CALL {
			size = uint64(p.fp.offset - p.sp.offset)
			ok = p.sp.kind == isRegister && p.fp.kind == isRegister && p.fp.base == p.sp.base && p.fp.offset >= p.sp.offset
		}
		return !arrived
	})
	return size, ok
}

// isTailCall reports whether an instruction jumps through a slot, as a PLT stub does.
func isTailCall(in x86asm.Inst) bool {
	slot, _ := in.Args[0].(x86asm.Mem)
	return in.Op == x86asm.JMP && slot.Base == x86asm.RIP
}

// decode reads an instruction. The decoder does not know endbr64, and gets the length of some of AVX wrong.
func decode(code []byte) (x86asm.Inst, bool) {
	const endbr64, vex3, vex2, evex = "\xf3\x0f\x1e\xfa", 0xc4, 0xc5, 0x62
	if len(code) >= len(endbr64) && string(code[:len(endbr64)]) == endbr64 {
		return x86asm.Inst{Op: x86asm.NOP, Len: len(endbr64)}, true
	}
	if code[0] == vex3 || code[0] == vex2 || code[0] == evex {
		return x86asm.Inst{}, false
	}
	var padded [2 * 15]byte // it reads past an instruction that is cut short
	copy(padded[:], code)
	in, err := x86asm.Decode(padded[:], 64)
	return in, err == nil && in.Op != 0
}

func (p *path) execute(in x86asm.Inst) {
	switch to := p.pointer(in.Args[0]); {
	case in.Op == x86asm.PUSH, in.Op == x86asm.PUSHFQ:
		p.sp.offset -= 8
	case in.Op == x86asm.POP, in.Op == x86asm.POPFQ:
		p.pop(in.Args[0])
	case in.Op == x86asm.LEAVE:
		p.sp = p.fp
		p.pop(x86asm.RBP)
	case to != nil && in.Op != x86asm.CMP && in.Op != x86asm.TEST:
		*to = p.result(in, *to)
	}
}

func (p *path) pointer(operand x86asm.Arg) *location {
	switch operand {
	case x86asm.RSP:
		return &p.sp
	case x86asm.RBP:
		return &p.fp
	}
	return nil
}

// result returns what an instruction leaves in a pointer that had the given value.
func (p *path) result(in x86asm.Inst, value location) location {
	amount, isConstant := in.Args[1].(x86asm.Imm)
	address, _ := in.Args[1].(x86asm.Mem)
	switch {
	case in.Op == x86asm.ADD && isConstant:
		value.offset += int32(amount)
	case in.Op == x86asm.SUB && isConstant:
		value.offset -= int32(amount)
	case in.Op == x86asm.MOV && p.pointer(in.Args[1]) != nil:
		value = *p.pointer(in.Args[1])
	case in.Op == x86asm.LEA && address.Index == 0 && p.pointer(address.Base) != nil:
		value = *p.pointer(address.Base)
		value.offset += int32(address.Disp)
	default:
		value.kind = undefined
	}
	return value
}

// pop notes where a register is saved. One that the path itself has pushed still has its caller's value.
func (p *path) pop(operand x86asm.Arg) {
	if register, ok := calleeSaved[operand]; ok && (p.sp.base != X86.sp || p.sp.offset >= 0) {
		p.popped = append(p.popped, location{kind: p.sp.kind, register: register, base: p.sp.base, offset: p.sp.offset})
	}
	p.sp.offset += 8
}

// rule returns the rule of a path that has come to a return.
func (p *path) rule() *Rule {
	r := &Rule{cfa: p.sp, link: X86.link, saved: []location{{kind: atCFA, register: X86.link, offset: -8}}}
	r.cfa.offset += 8
	for _, l := range slices.Backward(p.popped) {
		if l.kind == isRegister && l.base == r.cfa.base && !slices.ContainsFunc(r.saved, func(s location) bool { return s.register == l.register }) {
			r.saved = append(r.saved, location{kind: atCFA, register: l.register, offset: l.offset - r.cfa.offset})
		}
	}
	return r
}
