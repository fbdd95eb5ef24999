package translate

import (
	"phased/collector/internal/lookahead/micro"
	"phased/internal/isa/x86"
)

// What a vector instruction writes.
const (
	toVector   = 'v' // the vector in ModRM.reg
	toEither   = 'e' // the vector in ModRM.reg, or under EVEX the mask of that number
	toMask     = 'k'
	toGeneral  = 'g' // the general register in ModRM.reg
	toFlags    = 'f'
	toOperand  = 's' // the r/m operand: a vector, or memory
	toScalar   = 'r' // the r/m operand: a general register, or memory
	toShifted  = 'i' // the vector in r/m, or in vvvv
	toConvert  = 'c' // a general register in the scalar forms, or else a vector
	toSearched = 'p' // the flags, and ecx or the first vector
)

// These tables give what each opcode writes. A dot stops the path.
const (
	results0F = "" +
		"................" + // 0
		"vsvsvvvs........" + // 1
		"........vsvsccff" + // 2
		"................" + // 3
		".kk.kkkk..kk...." + // 4
		"gvvvvvvvvvvvvvvv" + // 5
		"vvvveeevvvvvvvvv" + // 6
		"viiieee.ccvvvvrs" + // 7
		"................" + // 8
		"k.kg....ff......" + // 9
		"................" + // a
		"................" + // b
		"..e.vgv........." + // c
		"vvvvvvsgvvvvvvvv" + // d
		"vvvvvvvsvvvvvvvv" + // e
		"vvvvvvv.vvvvvvv." //   f

	results0F38 = "" +
		"vvvvvvvvvvvvvvff" + // 0
		"vvvvvvvfvvvvvvvv" + // 1
		"vvvvvvkkvevvvv.." + // 2
		"vvvvvvvevvvvvvvv" + // 3
		"vvvvvvvv....vvvv" + // 4
		"vvvvvv..vvvv...." + // 5
		"..v.vvv........." + // 6
		"vvvv.vvvvvvvvvvv" + // 7
		"...v....vv..vv.k" + // 8
		"......vvvvvvvvvv" + // 9
		"......vvvvvvvvvv" + // a
		"....vvvvvvvvvvvv" + // b
		"....v...vvvvvv.v" + // c
		"...........vvvvv" + // d
		"................" + // e
		"................" //   f

	results0F3A = "" +
		"vvvvvvv.vvvvvvvv" + // 0
		"....rrrrvsvs..kk" + // 1
		"vvvv.vvv........" + // 2
		"kkkk....vsvs..kk" + // 3
		"vvvvv.v...vvv..." + // 4
		"vv..vvvv........" + // 5
		"pppp..kk........" + // 6
		"vvvv............" + // 7
		"................" + // 8
		"................" + // 9
		"................" + // a
		"................" + // b
		"............v.vv" + // c
		"...............v" + // d
		"................" + // e
		"................" //   f
)

func (t *translator) result() byte {
	switch low := t.Opcode & 0xff; {
	case t.Opcode&^3 == 0x0f78 && t.Encoding != x86.EVEX:
	case t.Opcode == 0x0f7e && t.Prefix == 0xf3, t.Opcode == 0x0fd6 && t.Prefix != 0x66:
		return toVector
	case t.Opcode>>8 == 0x0f:
		return results0F[low]
	case t.Opcode&^1 == 0x3826 && t.Prefix == 0xf3:
		return toMask
	case t.Prefix != 0x66 && (t.Prefix != 0 || t.Encoding != x86.Legacy):
	case t.Opcode>>8 == 0x38:
		return results0F38[low]
	case t.Opcode>>8 == 0x3a:
		return results0F3A[low]
	}
	return '.'
}

// forgetResults makes unknown all that a vector instruction writes.
func (t *translator) forgetResults() bool {
	switch result := t.result(); {
	case result == toMask, result == toEither && t.Encoding == x86.EVEX:
		t.assign(mask(t.Reg), register(micro.Unknown))
	case result == toGeneral, result == toConvert && t.isScalar():
		t.forget(micro.Reg(t.Reg))
	case result == toVector, result == toEither, result == toConvert:
		t.forgetVector(t.Reg)
	case result == toFlags:
		t.forgetFlags()
	case result == toScalar, result == toOperand && t.Memory:
		t.clobber(t.rm(t.storeSize()))
	case result == toOperand, result == toShifted && t.Encoding == x86.Legacy:
		t.forgetVector(t.RM)
	case result == toShifted:
		t.forgetVector(t.V)
	case result == toSearched:
		t.forget(rcx)
		t.forgetVector(0)
		t.forgetFlags()
	default:
		return false
	}
	return true
}

func (t *translator) isScalar() bool { return t.Prefix == 0xf2 || t.Prefix == 0xf3 }

// storeSize returns the bytes that a store writes. It must be exact, since EVEX scales displacements by it.
func (t *translator) storeSize() uint8 {
	switch t.Opcode {
	case 0x3a14:
		return 1
	case 0x3a15:
		return 2
	case 0x3a17:
		return 4
	case 0x0f7e, 0x3a16:
		return t.generalSize()
	case 0x0f13, 0x0f17, 0x0fd6:
		return 8
	case 0x3a19, 0x3a39:
		return 16
	case 0x3a1b, 0x3a3b:
		return 32
	case 0x0f11, 0x0f2b:
		if t.isScalar() {
			return t.floatSize()
		}
	}
	return 16 << t.L
}

func (t *translator) generalSize() uint8 { return max(t.Size(), 4) }

func (t *translator) floatSize() uint8 {
	if t.Prefix == 0xf3 {
		return 4
	}
	return 8
}

// x87Stores gives the bytes that each memory form writes, by opcode and digit.
var x87Stores = [8][8]uint8{
	1: {2: 4, 3: 4, 6: 28, 7: 2},
	3: {1: 4, 2: 4, 3: 4, 7: 10},
	5: {1: 8, 2: 8, 3: 8, 6: 108, 7: 2},
	7: {1: 2, 2: 2, 3: 2, 6: 10, 7: 8},
}

// x87 makes unknown what a floating-point instruction writes outside its own stack.
func (t *translator) x87() {
	switch digit := t.Digit(); {
	case t.Memory:
		if size := x87Stores[t.Opcode&7][digit]; size != 0 {
			t.clobber(t.rm(size))
		}
	case t.Opcode == 0xdf && digit == 4: // fnstsw
		t.forget(rax)
	case (t.Opcode == 0xdb || t.Opcode == 0xdf) && (digit == 5 || digit == 6): // fcomi
		t.forgetFlags()
	}
}
