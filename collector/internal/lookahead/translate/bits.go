package translate

import (
	"golang.org/x/sys/cpu"

	"phased/collector/internal/lookahead/micro"
)

func (t *translator) shift(p place, count value) bool {
	shifted := writes(micro.AllFlags, micro.CF|micro.ZF|micro.SF)
	if p.size < 4 && (count.reg != micro.Zero || count.imm&31 >= 8*int64(p.size)) {
		shifted.aux |= uint16(micro.CF) // undefined once every bit has gone
	}
	rotated := writes(micro.CF|micro.OF, 0)
	switch t.Digit() {
	case 0:
		t.update(micro.RotateRight, p, t.negate(count), rotated)
	case 1:
		t.update(micro.RotateRight, p, count, rotated)
	case 2, 3: // rcl, rcr
		t.clobber(p)
		t.forgetFlags()
	case 4:
		t.update(micro.ShiftLeft, p, count, shifted)
	case 5:
		t.update(micro.ShiftRight, p, count, shifted)
	case 7:
		t.update(micro.ShiftSigned, p, count, shifted)
	default:
		return false
	}
	return true
}

func (t *translator) negate(v value) value {
	if v.reg == micro.Zero {
		return constant(-v.imm)
	}
	return register(t.temporary(micro.Sub, 8, micro.Zero, v))
}

// shiftDouble translates shld and shrd.
func (t *translator) shiftDouble(p place) {
	t.forgetFlags()
	if p.size == 2 {
		t.clobber(p)
		return
	}
	count, out, in := t.immediate(), micro.ShiftLeft, micro.ShiftRight
	if t.Opcode&1 != 0 {
		count = register(rcx)
	}
	if t.Opcode >= 0x0fac {
		out, in = in, out
	}
	// Two shifts bring in the new bits, since one cannot be by the whole width.
	rest := t.negate(count)
	rest.imm--
	incoming := t.temporary(in, p.size, t.temporary(in, p.size, micro.Reg(t.Reg), constant(1)), rest)
	t.compute(micro.Or, p, t.temporary(out, p.size, t.read(p), count), register(incoming), noFlags)
}

// testBit translates bt, bts, btr and btc, which are actions 0 to 3.
func (t *translator) testBit(action uint8, p place, index value) {
	old := t.read(p)
	lowest := t.temporary(micro.RotateRight, p.size, old, index)
	t.emit(micro.ShiftRight, 8, micro.Discard, lowest, constant(1), writes(micro.AllFlags, micro.CF))
	if action == 0 {
		return
	}
	code, bit := [...]micro.Code{1: micro.Or, 2: micro.And, 3: micro.Xor}[action], constant(1)
	if code == micro.And {
		bit.imm = ^bit.imm
	}
	mask := t.temporary(micro.RotateRight, p.size, t.copy(bit), t.negate(index))
	t.compute(code, p, old, register(mask), noFlags)
}

// countBits translates popcnt, tzcnt, lzcnt, bsf and bsr.
func (t *translator) countBits(to place, source micro.Reg) bool {
	counts, code := t.Prefix == 0xf3, micro.TrailingZeros
	switch t.Opcode {
	case 0x0fb8:
		t.compute(micro.Ones, to, source, constant(0), arithmetic)
		return counts
	case 0x0fbd:
		code = micro.LeadingZeros
	}
	if counts && cpu.X86.HasBMI1 {
		t.compute(code, to, source, constant(0), writes(micro.AllFlags, micro.CF|micro.ZF))
		return true
	}
	index := t.temporary(code, to.size, source, constant(0))
	if code == micro.LeadingZeros {
		index = t.temporary(micro.Xor, to.size, index, constant(8*int64(to.size)-1))
	}
	t.emit(micro.Or, to.size, micro.Discard, source, constant(0), writes(micro.AllFlags, micro.ZF))
	t.choose(to, ifZero, index, register(micro.Unknown))
	if counts { // older processors may ignore the prefix, so keep only what both forms agree on
		t.forgetFlags()
		return code == micro.TrailingZeros
	}
	return true
}

// bitManipulation translates BMI1 and BMI2.
func (t *translator) bitManipulation() bool {
	size := t.Size()
	to, source, other := t.reg(size), t.read(t.rm(size)), micro.Reg(t.V)
	switch op := t.Opcode; {
	case op == 0x38f2: // andn
		t.compute(micro.And, to, source, register(t.temporary(micro.Xor, 8, other, constant(-1))), arithmetic)
	case op == 0x38f3:
		return t.lowestBit(t.general(t.V, size), source)
	case op == 0x38f5 && t.Prefix == 0:
		t.zeroHighBits(to, source, other)
	case op == 0x38f5: // pdep, pext
		t.clobber(to)
	case op == 0x38f6: // mulx
		high := t.temporary(micro.MulHigh, size, rdx, register(source))
		t.compute(micro.Mul, t.general(t.V, size), rdx, register(source), noFlags)
		t.write(to, register(high))
	case op == 0x38f7 && t.Prefix == 0: // bextr
		t.clobber(to)
		t.forgetFlags()
	case op == 0x38f7 && t.Prefix == 0x66:
		t.compute(micro.ShiftLeft, to, source, register(other), noFlags)
	case op == 0x38f7 && t.Prefix == 0xf2:
		t.compute(micro.ShiftRight, to, source, register(other), noFlags)
	case op == 0x38f7:
		t.compute(micro.ShiftSigned, to, source, register(other), noFlags)
	case op == 0x3af0:
		t.compute(micro.RotateRight, to, source, t.immediate(), noFlags)
	default:
		return false
	}
	return true
}

// lowestBit translates blsr, blsmsk and blsi.
func (t *translator) lowestBit(to place, source micro.Reg) bool {
	code, other := micro.And, t.allocate()
	switch t.Digit() {
	case 2:
		code = micro.Xor
		fallthrough
	case 1:
		t.emit(micro.Sub, to.size, other, source, constant(1), carryOnly)
	case 3:
		t.emit(micro.Sub, to.size, other, micro.Zero, register(source), carryOnly)
	default:
		return false
	}
	t.compute(code, to, source, register(other), keepCarry)
	return true
}

// zeroHighBits translates bzhi.
func (t *translator) zeroHighBits(to place, source, index micro.Reg) {
	mask := t.temporary(micro.ShiftLeft, 8, t.copy(constant(1)), register(index))
	t.emit(micro.Sub, 1, micro.Discard, t.copy(constant(8*int64(to.size)-1)), register(index), carryOnly)
	t.emit(micro.Select, 8, mask, mask, constant(0), flagUse{micro.CF, carry})
	t.compute(micro.And, to, source, value{reg: mask, imm: -1}, keepCarry)
}
