package unwind

import "encoding/binary"

// CallSize is how much of the code before an address [Arch.Call] needs.
const CallSize = 8

// Call reports whether the code that ends at an address ends with a call. It gives the callee of a
// direct call, and otherwise 0.
func (a *Arch) Call(code [CallSize]byte, end uint64) (callee uint64, ok bool) {
	last := binary.LittleEndian.Uint32(code[CallSize-4:])
	if a == ARM64 {
		if last>>26 == 0b100101 { // bl
			return end - 4 + uint64(int32(last<<6)>>4), true
		}
		return 0, last&0xfefff000 == 0xd63f0000 // blr, and its forms that check a signature
	}
	if code[CallSize-5] == 0xe8 {
		return end + uint64(int32(last)), true
	}
	for length := 2; length < CallSize; length++ {
		if instruction := code[CallSize-length:]; instruction[0] == 0xff && indirectCallLength(instruction[1:]) == length {
			return 0, true
		}
	}
	return 0, false
}

// indirectCallLength takes what follows the opcode FF on x86-64, and returns 0 if that makes no call.
func indirectCallLength(operands []byte) int {
	mode, operation, register := operands[0]>>6, operands[0]>>3&7, operands[0]&7
	length := [...]int{2, 3, 6, 2}[mode]
	if mode != 3 && register == 4 && len(operands) > 1 { // a byte of scale, index and base follows
		length, register = length+1, operands[1]&7
	}
	if mode == 0 && register == 5 {
		length += 4
	}
	if operation != 2 {
		return 0
	}
	return length
}
