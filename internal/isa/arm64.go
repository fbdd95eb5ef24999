package isa

import (
	"encoding/binary"

	"phased/word"
)

// DecodeARM64 reads the AArch64 instruction at the start of code, which lies at address.
func DecodeARM64(code []byte, address uint64) (Instruction, bool) {
	const size = 4
	if len(code) < size {
		return Instruction{}, false
	}
	op := binary.LittleEndian.Uint32(code)
	// relative decodes a branch whose offset, a signed number of instructions, is in the given bits.
	relative := func(kind word.Kind, low, bits int) (Instruction, bool) {
		count := int64(op) << (64 - low - bits) >> (64 - bits)
		return Instruction{Len: size, Kind: kind, Target: address + uint64(count*size)}, true
	}
	kind := word.Plain
	switch {
	case op>>26 == 0b000101: // B
		return relative(word.Jump, 0, 26)
	case op>>26 == 0b100101: // BL
		return relative(word.Call, 0, 26)
	case op>>24 == 0b01010100, op>>25&0x3f == 0b011010: // B.cond, CBZ, CBNZ
		return relative(word.Conditional, 5, 19)
	case op>>25&0x3f == 0b011011: // TBZ, TBNZ
		return relative(word.Conditional, 5, 14)
	case op>>25 == 0b1101011:
		kind = throughRegister(op)
	case op>>24 == 0b11010100, op>>16 == 0: // SVC, BRK and other exceptions; UDF
		kind = word.Trap
	}
	return Instruction{Len: size, Kind: kind}, true
}

// throughRegister classifies BR, BLR and RET, with their authenticated forms.
func throughRegister(op uint32) word.Kind {
	switch op >> 21 & 7 {
	case 0:
		if register := op >> 5 & 31; register == 16 || register == 17 { // reserved for PLTs and veneers
			return word.IndirectJump
		}
		return word.TableJump
	case 1:
		return word.IndirectCall
	case 2:
		return word.Return
	}
	return word.Trap
}
