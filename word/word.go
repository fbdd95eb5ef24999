// Package word defines the 32-bit word that stands for one executed branch, and the table of the
// methods that words refer to.
package word

import "fmt"

// MethodSize is the most code, in bytes, that one method number covers.
const MethodSize = 1 << 15

// A Word is one executed conditional branch or table jump:
//
//	bits 31..16 method | bits 15..1 offset in the method | bit 0 taken
type Word uint32

// New returns the word for the branch at offset, which is below [MethodSize], in a method.
func New(method, offset uint16, taken bool) Word {
	return (Word(method)<<16 | Word(offset%MethodSize)<<1).WithTaken(taken)
}

// Method returns the number of the method that holds the branch.
func (w Word) Method() uint16 { return uint16(w >> 16) }

// Offset returns the branch's distance in bytes from the start of its method.
func (w Word) Offset() uint16 { return uint16(w) >> 1 }

// Taken reports whether the branch jumped.
func (w Word) Taken() bool { return w&1 != 0 }

// WithTaken returns the word for the same branch going the given way.
func (w Word) WithTaken(taken bool) Word {
	if taken {
		return w | 1
	}
	return w &^ 1
}

func (w Word) String() string {
	return fmt.Sprintf("%d+%#x/%d", w.Method(), w.Offset(), uint32(w&1))
}

// Kind says how an instruction passes on control.
type Kind uint8

// The kinds of instruction. Traces store these numbers.
const (
	Plain        Kind = iota // goes on to the next instruction
	Conditional              // a conditional branch
	TableJump                // an indirect jump through a register or an indexed table
	Jump                     // a direct jump
	IndirectJump             // a jump through one fixed slot, as in a PLT
	Call
	IndirectCall
	Return
	Trap // enters the kernel: a system call, a breakpoint or an undefined instruction
)

// IsWord reports whether instructions of this kind give words.
func (k Kind) IsWord() bool { return k == Conditional || k == TableJump }
