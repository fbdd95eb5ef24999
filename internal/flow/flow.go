// Package flow finds the transfers of control in machine code.
package flow

// Kind says how an instruction passes on control.
type Kind uint8

// The kinds of instruction.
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

// A Branch is one execution of an instruction that can transfer control.
type Branch struct {
	From  uint64
	To    uint64 // where it goes when taken; 0 if that is not known
	Kind  Kind
	Taken bool
}
