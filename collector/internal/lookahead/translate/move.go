package translate

import (
	"math/bits"

	"phased/collector/internal/lookahead/micro"
)

// move copies between places, and extends with zeros if from is narrower.
func (t *translator) move(to, from place) {
	switch {
	case to.isWhole() && from.memory:
		t.emit(micro.Load, from.size, to.reg, from.reg, from.offset, noFlags)
	case to.isWhole():
		t.emit(micro.Add, from.size, to.reg, t.read(from), constant(0), noFlags)
	case from.size < to.size:
		t.write(to, register(t.temporary(micro.Add, from.size, t.read(from), constant(0))))
	default:
		t.write(to, t.value(from))
	}
}

func (t *translator) extend(to, from place) {
	t.compute(micro.Extend, to, t.read(from), constant(64-8*int64(from.size)), noFlags)
}

func (t *translator) swap(to, from place) {
	t.compute(micro.Swap, to, t.read(from), constant(0), noFlags)
}

// moveSwapped translates movbe, and crc32, which shares its opcodes.
func (t *translator) moveSwapped(size uint8) {
	switch {
	case t.Prefix == 0xf2:
		t.forget(micro.Reg(t.Reg))
	case t.Opcode == 0x38f0:
		t.swap(t.reg(size), t.rm(size))
	default:
		t.swap(t.rm(size), t.reg(size))
	}
}

func (t *translator) loadAddress() bool {
	base, offset := t.address(t.Size())
	t.compute(micro.Add, t.reg(t.Size()), base, offset, noFlags)
	return t.Memory
}

// The exchanges write memory first, since its address may depend on the register.

func (t *translator) exchange(rm, reg place) {
	old := t.copy(t.value(rm))
	t.move(rm, reg)
	t.write(reg, register(old))
}

func (t *translator) exchangeAdd(rm, reg place) {
	old := t.copy(t.value(rm))
	t.compute(micro.Add, rm, old, t.value(reg), arithmetic)
	if rm != reg {
		t.write(reg, register(old))
	}
}

func (t *translator) compareExchange(rm place) {
	old := t.temporary(micro.Add, rm.size, t.read(rm), constant(0))
	t.emit(micro.Sub, rm.size, micro.Discard, rax, register(old), arithmetic)
	if !rm.memory { // processors differ over the upper half of the register that is not written
		t.forget(rm.reg, rax)
		return
	}
	t.choose(rm, ifZero, old, t.value(t.reg(rm.size)))
	if rm.size < 4 {
		t.write(t.general(0, rm.size), register(old))
	} else {
		t.choose(t.general(0, 8), ifZero, old, register(rax))
	}
}

func (t *translator) advance(reg micro.Reg, by value) { t.emit(micro.Add, 8, reg, reg, by, noFlags) }

func (t *translator) push(v value) bool {
	t.write(memoryAt(rsp, -8, 8), v)
	t.advance(rsp, constant(-8))
	return t.Size() != 2
}

func (t *translator) pop() bool {
	top := memoryAt(rsp, 0, 8)
	if t.Memory || micro.Reg(t.RM) == rsp { // the destination sees the new stack pointer
		popped := t.value(top)
		t.advance(rsp, constant(8))
		t.write(t.rm(8), popped)
	} else {
		t.move(t.rm(8), top)
		t.advance(rsp, constant(8))
	}
	return t.Size() != 2
}

func (t *translator) leave() bool {
	t.emit(micro.Add, 8, rsp, rbp, constant(8), noFlags)
	t.move(place{reg: rbp, size: 8}, memoryAt(rbp, 0, 8))
	return t.Size() != 2
}

// stringMove translates movs and stos.
func (t *translator) stringMove(size uint8) bool {
	copies, length := t.Opcode < 0xaa, constant(int64(size))
	switch {
	case t.Prefix == 0xf3:
		length = value{reg: rcx, shift: uint8(bits.TrailingZeros8(size))}
		t.emit(micro.Clobber, 8, micro.Discard, rdi, length, noFlags)
	case copies:
		t.move(memoryAt(rdi, 0, size), memoryAt(rsi, 0, size))
	default:
		t.write(memoryAt(rdi, 0, size), register(rax))
	}
	t.advance(rdi, length)
	if copies {
		t.advance(rsi, length)
	}
	if t.Prefix == 0xf3 {
		t.assign(rcx, constant(0))
	}
	return t.Prefix != 0xf2 && !t.Address.Narrow && t.Address.Segment == 0
}
