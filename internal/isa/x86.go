package isa

import (
	"phased/internal/isa/x86"
	"phased/word"
)

// DecodeX86 reads the x86-64 instruction at the start of code, which lies at address. It reports
// false if there is none.
func DecodeX86(code []byte, address uint64) (Instruction, bool) {
	var in x86.Instruction
	if !in.Decode(code, address) {
		return Instruction{}, false
	}
	out := Instruction{Len: in.Len, Kind: KindX86(&in)}
	if out.Kind == word.Conditional || out.Kind == word.Jump || out.Kind == word.Call {
		out.Target = in.Target()
	}
	return out, true
}

// KindX86 says how a decoded instruction passes on control.
func KindX86(in *x86.Instruction) word.Kind {
	if in.Encoding != x86.Legacy {
		return word.Plain
	}
	if row := in.Opcode &^ 15; row == 0x70 || row == 0x0f80 {
		return word.Conditional
	}
	switch in.Opcode {
	case 0xe0, 0xe1, 0xe2, 0xe3: // loop, jrcxz
		return word.Conditional
	case 0xe9, 0xeb:
		return word.Jump
	case 0xe8:
		return word.Call
	case 0xc2, 0xc3:
		return word.Return
	case 0xca, 0xcb, 0xcf, // far returns
		0xcc, 0xcd, 0xf1, 0xf4, // int, hlt
		0x0f05, 0x0f07, 0x0f34, 0x0f35, // system calls
		0x0f0b, 0x0fb9, 0x0fff: // ud
		return word.Trap
	case 0xff:
		return indirectKind(in)
	}
	return word.Plain
}

func indirectKind(in *x86.Instruction) word.Kind {
	switch in.Digit() {
	case 2:
		return word.IndirectCall
	case 4:
		if in.Memory && in.Address.Base == x86.NoRegister && in.Address.Index == x86.NoRegister {
			return word.IndirectJump
		}
		return word.TableJump
	case 3, 5, 7: // far, or undefined
		return word.Trap
	}
	return word.Plain
}
