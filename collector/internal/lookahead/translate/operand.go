package translate

import (
	"phased/collector/internal/lookahead/micro"
	"phased/internal/isa/x86"
)

const (
	rax micro.Reg = iota
	rcx
	rdx
	rbx
	rsp
	rbp
	rsi
	rdi
)

// A value is the second operand of a micro-op: reg<<shift + imm.
type value struct {
	imm   int64
	reg   micro.Reg
	shift uint8
}

func constant(imm int64) value { return value{reg: micro.Zero, imm: imm} }

// inCode is an address that was worked out from an instruction's own.
func inCode(address uint64) value { return value{reg: micro.Base, imm: int64(address)} }

func register(reg micro.Reg) value { return value{reg: reg} }

func (t *translator) immediate() value { return constant(t.Immediate) }

// A place is an operand that can be written: part of reg, or the memory at reg + offset.
type place struct {
	offset value
	reg    micro.Reg
	size   uint8
	high   bool // the register's second byte
	memory bool
}

// isWhole reports whether a write to the place replaces a whole register.
func (p place) isWhole() bool { return !p.memory && p.size >= 4 }

func memoryAt(base micro.Reg, offset int64, size uint8) place {
	return place{memory: true, reg: base, offset: constant(offset), size: size}
}

func (t *translator) general(number, size uint8) place {
	if size == 1 && !t.REX && number&^3 == 4 {
		return place{reg: micro.Reg(number - 4), size: 1, high: true}
	}
	return place{reg: micro.Reg(number & 15), size: size}
}

func (t *translator) reg(size uint8) place { return t.general(t.Reg, size) }

func (t *translator) rm(size uint8) place {
	if !t.Memory {
		return t.general(t.RM, size)
	}
	base, offset := t.address(size)
	switch t.Address.Segment {
	case x86.FS:
		base = t.temporary(micro.Add, 8, base, register(micro.Thread))
	case x86.GS:
		base = micro.Unknown
	}
	return place{memory: true, reg: base, offset: offset, size: size}
}

// address returns the address of a memory operand of the given size, without its segment.
func (t *translator) address(size uint8) (base micro.Reg, offset value) {
	base, offset = micro.Zero, constant(t.Address.Displacement)
	if t.Address.Base != x86.NoRegister {
		base = micro.Reg(t.Address.Base)
	} else if t.Address.Relative {
		base = micro.Base
	}
	if t.Address.Index != x86.NoRegister {
		offset.reg, offset.shift = micro.Reg(t.Address.Index), t.Address.Scale
	}
	if t.Address.Compressed {
		offset.imm *= int64(size)
	}
	if t.Address.Narrow {
		base, offset = t.temporary(micro.Add, 4, base, offset), constant(0)
	}
	return base, offset
}

// read returns a register whose low bytes hold what is in a place.
func (t *translator) read(p place) micro.Reg {
	switch {
	case p.memory:
		return t.temporary(micro.Load, p.size, p.reg, p.offset)
	case p.high:
		return t.temporary(micro.ShiftRight, 8, p.reg, constant(8))
	}
	return p.reg
}

func (t *translator) value(p place) value { return register(t.read(p)) }

func (t *translator) write(p place, v value) {
	switch {
	case p.memory:
		source := v.reg
		if v != register(source) {
			source = t.copy(v)
		}
		t.emit(micro.Store, p.size, source, p.reg, p.offset, noFlags)
	case p.isWhole():
		t.emit(micro.Add, p.size, p.reg, micro.Zero, v, noFlags)
	case p.high:
		t.emit(micro.Deposit, 1, p.reg, p.reg, v, flagUse{aux: 8})
	default:
		t.emit(micro.Deposit, p.size, p.reg, p.reg, v, noFlags)
	}
}
