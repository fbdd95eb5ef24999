package word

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
