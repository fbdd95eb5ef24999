// Package x86 splits x86-64 machine code into instructions, and those into their fields.
//
// It knows the format of instructions and not their names, so it gets the length of every VEX and
// EVEX form right, allocates nothing, and costs little enough to run on whole functions.
package x86

// MaxLen is the length of the longest instruction.
const MaxLen = 15

// Encoding is the family of prefixes that an instruction uses.
type Encoding uint8

// The encodings.
const (
	Legacy Encoding = iota
	VEX
	EVEX
)

// An Opcode holds the opcode map in its high byte: 0x0f for 0F, 0x38 for 0F 38 and 0x3a for 0F 3A.
type Opcode uint16

// NoRegister stands for a base or an index that an address lacks.
const NoRegister = 0xff

// The segment prefixes that mean something in 64-bit mode.
const (
	FS = 0x64
	GS = 0x65
)

// An Address is a memory operand: Base + Index<<Scale + Displacement.
type Address struct {
	// Displacement is absolute, even for RIP-relative operands. Compressed marks a one-byte EVEX displacement, which
	// counts in units that depend on the opcode.
	Displacement int64
	Compressed   bool
	Relative     bool // to RIP
	Base, Index  uint8
	Scale        uint8
	Segment      uint8 // FS, GS or 0
	Narrow       bool  // computed in 32 bits
}

// An Instruction is the fields of one instruction. Registers have their numbers in the encoding.
type Instruction struct {
	Next      uint64 // the address of the next instruction
	Immediate int64  // sign-extended
	Address   Address
	Len       int
	Opcode    Opcode
	Encoding  Encoding
	Prefix    uint8 // the prefix that selects among vector instructions: 0x66, 0xf2, 0xf3 or 0
	Word      bool  // has the operand-size prefix
	REX       bool
	W         bool
	Memory    bool  // the r/m operand is Address, and not RM
	Reg       uint8 // ModRM.reg
	RM        uint8 // ModRM.rm, or the register in the opcode's low bits
	V         uint8 // VEX.vvvv
	L         uint8 // vectors are 16<<L bytes long
	Mask      uint8 // EVEX.aaa
}

// Digit returns ModRM.reg where it extends the opcode.
func (in *Instruction) Digit() uint8 { return in.Reg & 7 }

// Target returns where a relative jump or call goes.
func (in *Instruction) Target() uint64 { return in.Next + uint64(in.Immediate) }

// Size returns the operand size in bytes, for instructions whose default is 4.
func (in *Instruction) Size() uint8 {
	switch {
	case in.W:
		return 8
	case in.Word:
		return 2
	}
	return 4
}
