// Package translate turns x86-64 instructions into micro-ops. It holds all that look-ahead knows about what
// instructions mean. It never guesses: a result that it cannot compute becomes unknown, and an instruction whose
// results it cannot list stops the path.
package translate

import (
	"phased/collector/internal/lookahead/micro"
	"phased/internal/isa"
	"phased/internal/isa/x86"
	"phased/word"
)

// Append adds the micro-ops of an instruction to ops. A transfer of control ends with a micro.Transfer and its link.
func Append(ops []micro.Op, in *x86.Instruction) []micro.Op {
	t := translator{Instruction: *in, ops: ops, free: micro.Temporary}
	if !t.translate() {
		return append(t.ops[:len(ops)], micro.Op{Code: micro.Stop})
	}
	return t.ops
}

// AppendGoto adds a transfer to address that stands for no instruction.
func AppendGoto(ops []micro.Op, address uint64) []micro.Op {
	t := translator{ops: ops}
	t.transfer(word.Plain, always, inCode(address))
	return t.ops
}

// A translator translates one instruction. A method that returns false has found the instruction unsupported.
type translator struct {
	x86.Instruction
	ops  []micro.Op
	free micro.Reg // the next temporary
}

func (t *translator) translate() bool {
	size := t.Size()
	sized := size // for opcodes whose low bit chooses between a byte and the full size
	if t.Opcode&1 == 0 {
		sized = 1
	}
	switch kind := isa.KindX86(&t.Instruction); {
	case kind != word.Plain:
		return t.control(kind)
	case t.Encoding == x86.VEX && (t.Opcode&^7 == 0x38f0 || t.Opcode == 0x3af0):
		return t.bitManipulation()
	case t.Encoding != x86.Legacy:
		return t.vector()
	case t.Opcode <= 0xff:
		return t.oneByte(size, sized)
	}
	return t.twoByte(size, sized)
}

func (t *translator) oneByte(size, sized uint8) bool {
	switch op := t.Opcode; {
	case op < 0x40:
		t.basicForms(sized)
	case op&^7 == 0x50:
		return t.push(register(micro.Reg(t.RM)))
	case op&^7 == 0x58:
		return t.pop()
	case op&^7 == 0x90:
		if t.RM != 0 { // otherwise it is nop or pause
			t.exchange(t.general(0, size), t.rm(size))
		}
	case op&^7 == 0xb0:
		t.write(t.rm(1), t.immediate())
	case op&^7 == 0xb8:
		t.write(t.rm(size), t.immediate())
	case op&^7 == 0xd8:
		t.x87()
	default:
		return t.oneByteSingles(size, sized)
	}
	return true
}

func (t *translator) oneByteSingles(size, sized uint8) bool {
	switch t.Opcode {
	case 0x63:
		t.extend(t.reg(size), t.rm(min(size, 4)))
	case 0x68, 0x6a:
		return t.push(t.immediate())
	case 0x69, 0x6b:
		t.compute(micro.Mul, t.reg(size), t.read(t.rm(size)), t.immediate(), product)
	case 0x80, 0x81, 0x83:
		t.basic(t.Digit(), t.rm(sized), t.immediate())
	case 0x84, 0x85:
		t.test(t.rm(sized), t.value(t.reg(sized)))
	case 0x86, 0x87:
		t.exchange(t.rm(sized), t.reg(sized))
	case 0x88, 0x89:
		t.move(t.rm(sized), t.reg(sized))
	case 0x8a, 0x8b:
		t.move(t.reg(sized), t.rm(sized))
	case 0x8d:
		return t.loadAddress()
	case 0x8f:
		return t.pop()
	case 0x98:
		t.extend(t.general(0, size), t.general(0, size/2))
	case 0x99:
		t.compute(micro.ShiftSigned, t.general(2, size), rax, constant(8*int64(size)-1), noFlags)
	case 0x9b, 0xfc: // fwait, cld
	case 0x9e: // sahf
		t.forgetFlags()
	case 0xa0, 0xa1:
		t.move(t.general(0, sized), t.rm(sized))
	case 0xa2, 0xa3:
		t.move(t.rm(sized), t.general(0, sized))
	case 0xa4, 0xa5, 0xaa, 0xab:
		return t.stringMove(sized)
	case 0xa8, 0xa9:
		t.test(t.general(0, sized), t.immediate())
	case 0xc0, 0xc1:
		return t.shift(t.rm(sized), t.immediate())
	case 0xd0, 0xd1:
		return t.shift(t.rm(sized), constant(1))
	case 0xd2, 0xd3:
		return t.shift(t.rm(sized), register(rcx))
	case 0xc6, 0xc7:
		t.write(t.rm(sized), t.immediate())
		return t.Digit() == 0
	case 0xc9:
		return t.leave()
	case 0xf8, 0xf9: // clc, stc
		t.emit(micro.Sub, 8, micro.Discard, micro.Zero, constant(int64(t.Opcode&1)), carryOnly)
	case 0xf6, 0xf7:
		t.unary(t.rm(sized))
	case 0xfe, 0xff:
		if t.Opcode == 0xff && t.Digit() == 6 {
			return t.push(t.value(t.rm(8)))
		}
		return t.incDec(t.rm(sized))
	default:
		return false
	}
	return true
}

func (t *translator) twoByte(size, sized uint8) bool {
	switch op := t.Opcode; {
	case op == 0x0f1e && t.Digit() == 1 && !t.Memory: // rdssp, if there is a shadow stack
		t.forget(micro.Reg(t.RM))
	case op == 0x0f0d, op&^7 == 0x0f18: // prefetches, nops and endbr64
	case op&^15 == 0x0f40:
		to := t.reg(size)
		t.choose(to, t.condition(), t.read(to), t.value(t.rm(size)))
	case op&^15 == 0x0f90:
		t.choose(t.rm(1), t.condition(), micro.Zero, constant(1))
	case op&^7 == 0x0fc8:
		t.swap(t.rm(size), t.rm(size))
		return size > 2
	default:
		return t.twoByteSingles(size, sized)
	}
	return true
}

func (t *translator) twoByteSingles(size, sized uint8) bool {
	switch t.Opcode {
	case 0x0f01: // rdtscp
		t.forget(rax, rcx, rdx)
		return !t.Memory && t.Digit() == 7 && t.RM == 1
	case 0x0f31: // rdtsc
		t.forget(rax, rdx)
	case 0x0fa2: // cpuid
		t.forget(rax, rcx, rdx, rbx)
	case 0x0fa3, 0x0fab, 0x0fb3, 0x0fbb:
		t.testBit(uint8(t.Opcode>>3&3), t.rm(size), t.value(t.reg(size)))
		return !t.Memory // in memory, the bit may lie outside the operand
	case 0x0fba:
		t.testBit(t.Digit()&3, t.rm(size), t.immediate())
		return t.Digit() >= 4
	case 0x0fa4, 0x0fa5, 0x0fac, 0x0fad:
		t.shiftDouble(t.rm(size))
	case 0x0faf:
		t.update(micro.Mul, t.reg(size), t.value(t.rm(size)), product)
	case 0x0fb0, 0x0fb1:
		t.compareExchange(t.rm(sized))
	case 0x0fb6, 0x0fb7:
		t.move(t.reg(size), t.rm(1+uint8(t.Opcode&1)))
	case 0x0fbe, 0x0fbf:
		t.extend(t.reg(size), t.rm(1+uint8(t.Opcode&1)))
	case 0x0fb8, 0x0fbc, 0x0fbd:
		return t.countBits(t.reg(size), t.read(t.rm(size)))
	case 0x0fc0, 0x0fc1:
		t.exchangeAdd(t.rm(sized), t.reg(sized))
	case 0x0fc3: // movnti
		t.move(t.rm(size), t.reg(size))
	case 0x38f0, 0x38f1:
		t.moveSwapped(size)
	case 0x38f6: // adcx, adox
		t.forget(micro.Reg(t.Reg))
		t.forgetFlags()
		return t.Prefix != 0
	default:
		return t.vector()
	}
	return true
}
