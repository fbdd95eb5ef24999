package translate

import "phased/collector/internal/lookahead/micro"

// basicCodes has the eight operations of the first opcodes, in their order. The last is cmp.
var basicCodes = [8]micro.Code{
	micro.Add, micro.Or, micro.AddCarry, micro.SubBorrow, micro.And, micro.Sub, micro.Xor, micro.Sub,
}

const compare = 7

func (t *translator) basicForms(size uint8) {
	operation := uint8(t.Opcode >> 3)
	code := basicCodes[operation]
	cancels := code == micro.Xor || code == micro.Sub || code == micro.SubBorrow
	switch form := t.Opcode & 6; {
	case form == 4:
		t.basic(operation, t.general(0, size), t.immediate())
	case cancels && operation != compare && !t.Memory && t.Reg == t.RM: // known even if the register is not
		t.compute(code, t.reg(size), micro.Zero, constant(0), arithmetic)
	case form == 2:
		t.basic(operation, t.reg(size), t.value(t.rm(size)))
	default:
		t.basic(operation, t.rm(size), t.value(t.reg(size)))
	}
}

func (t *translator) basic(operation uint8, p place, b value) {
	if operation == compare {
		t.emit(micro.Sub, p.size, micro.Discard, t.read(p), b, arithmetic)
	} else {
		t.update(basicCodes[operation], p, b, arithmetic)
	}
}

func (t *translator) test(p place, b value) {
	t.emit(micro.And, p.size, micro.Discard, t.read(p), b, arithmetic)
}

// incDec translates inc and dec.
func (t *translator) incDec(p place) bool {
	code := micro.Add
	if t.Digit() == 1 {
		code = micro.Sub
	}
	t.update(code, p, constant(1), keepCarry)
	return t.Digit() <= 1
}

func (t *translator) unary(p place) {
	switch digit := t.Digit(); {
	case digit < 2:
		t.test(p, t.immediate())
	case digit == 2:
		t.update(micro.Xor, p, constant(-1), noFlags)
	case digit == 3:
		t.compute(micro.Sub, p, micro.Zero, t.value(p), arithmetic)
	case p.size == 1: // these put both halves of the result in one register
		t.forget(rax)
		t.forgetFlags()
	case digit == 4:
		t.multiply(micro.MulHigh, p, noFlags, product)
	case digit == 5:
		t.multiply(micro.MulHighSigned, p, product, noFlags)
	case digit == 6:
		t.divide(micro.Div, p)
	default:
		t.divide(micro.DivSigned, p)
	}
}

func (t *translator) multiply(code micro.Code, p place, lowUse, highUse flagUse) {
	factor, high := t.value(p), t.allocate()
	t.emit(code, p.size, high, rax, factor, highUse)
	t.update(micro.Mul, t.general(0, p.size), factor, lowUse)
	t.write(t.general(2, p.size), register(high))
}

func (t *translator) divide(code micro.Code, p place) {
	divisor, quotient := t.value(p), t.copy(register(rdx))
	t.emit(code, p.size, quotient, rax, divisor, undefined)
	whole := t.temporary(micro.Mul, p.size, quotient, divisor)
	t.compute(micro.Sub, t.general(2, p.size), rax, register(whole), noFlags)
	t.write(t.general(0, p.size), register(quotient))
}
