// Package micro defines the micro-ops that the look-ahead program runs. It mirrors
// bpf/lookahead_machine.h.
//
// Every register and flag is either known or not, and a result is known only if its inputs are.
// Most micro-ops compute Dst from A and the operand B<<shift + Imm, at a width of 1, 2, 4 or 8
// bytes, and extend the result with zeros. They write the flags in Flags, of which those in Aux
// become unknown.
package micro

// An Op is one micro-op, or a slot of data among them.
type Op struct {
	Code      Code
	Dst, A, B Reg
	Form      uint8 // see Form
	Flags     Flags
	Aux       uint16
	Imm       uint64
}

// Form packs a width in bytes with the shift of B.
func Form(size, shift uint8) uint8 { return 64 - 8*size | shift }

// A Code says what a micro-op does.
type Code uint8

// The codes. Below, b stands for the whole second operand. A condition is a truth table in Aux,
// indexed by the flags in Flags.
const (
	Stop     Code = iota // ends the path
	Forget               // makes Flags unknown, and the registers in the mask Imm, in Dst's group of 64
	Load                 // Dst = memory[A+b]
	Store                // memory[A+b] = Dst
	Clobber              // makes b bytes at A unknown
	Transfer             // goes to b if the condition holds; a Link follows
	Select               // Dst = b if the condition holds, else A
	Deposit              // Dst = all 64 bits of A, with b put in at bit Aux
	Add
	AddCarry
	Sub
	SubBorrow
	And
	Or
	Xor
	ShiftLeft // shifts count modulo 32, or 64 at that width; by 0 they leave the flags
	ShiftRight
	ShiftSigned
	RotateRight
	Extend  // copies the sign of A into its top b bits
	Mul     // carry and overflow tell of signed overflow
	MulHigh // carry and overflow tell that the result is not 0
	MulHighSigned
	Div // Dst = Dst:A / b, known only if the dividend fits in A
	DivSigned
	Swap // reverses the bytes of A
	Ones
	TrailingZeros // carry tells that A is 0
	LeadingZeros  // carry tells that A is 0
	EqualBytes    // 0xff in each byte where A and b agree
	ByteSigns     // Dst = b<<8 | the top bit of each byte of A
)

// A Reg is a 64-bit register. The first 16 are the processor's, in the order of their encoding.
type Reg uint8

// The registers that follow the processor's.
const (
	Zero      Reg = 16 + iota // never written
	Thread                    // the base of thread-local storage
	Base                      // what to add to an address in the running translation
	Unknown                   // never written
	Discard                   // never read
	Temporary                 // the first register for values that live within one instruction
	Mask      Reg = 56        // the first of 8 vector masks
	Vector    Reg = 64        // the first of the lanes, Lanes for each of 32 vectors
)

// Lanes is how many 64-bit lanes of each vector are tracked.
const Lanes = 4

// Flags is a set of condition flags.
type Flags uint8

// The flags. Parity is known only until something writes it.
const (
	CF Flags = 1 << iota
	ZF
	SF
	OF
	PF
	AllFlags = CF | ZF | SF | OF | PF
)

// AddressBits is how many bits an address may have. The rest of its word carries other fields.
const AddressBits = 48
