package translate

import (
	"phased/collector/internal/lookahead/micro"
	"phased/internal/isa/x86"
)

// vector translates the instructions that compilers and string functions use to copy, clear and search memory. For
// other vector instructions it only makes the results unknown.
func (t *translator) vector() bool {
	switch t.Opcode {
	case 0x0f77:
		t.clearVectors()
		return true
	case 0x0fae:
		return t.fenceOrControl()
	}
	start := len(t.ops)
	if t.Mask == 0 && t.lanes() <= micro.Lanes && (t.moveVector() || t.computeVector()) {
		return true
	}
	t.ops = t.ops[:start]
	return t.forgetResults()
}

func lane(vector, i uint8) micro.Reg { return micro.Vector + micro.Reg(micro.Lanes*vector+i) }

func mask(number uint8) micro.Reg { return micro.Mask + micro.Reg(number&7) }

func (t *translator) lanes() uint8 { return 2 << t.L }

func (t *translator) forgetLanes(vector uint8, lanes uint64) {
	first := lane(vector, 0)
	t.ops = append(t.ops, micro.Op{Code: micro.Forget, Dst: first, Imm: lanes << (first % 64)})
}

func (t *translator) forgetVector(vector uint8) { t.forgetLanes(vector, 1<<micro.Lanes-1) }

// clearVectors translates emms, vzeroupper and vzeroall.
func (t *translator) clearVectors() {
	switch {
	case t.Encoding == x86.Legacy:
	case t.L == 0:
		t.forgetLanes(0, 0xcccccccccccccccc)
	default:
		t.forgetLanes(0, 1<<64-1)
	}
}

func (t *translator) fenceOrControl() bool {
	if t.Memory && t.Digit() == 3 { // stmxcsr
		t.clobber(t.rm(4))
	}
	return t.Prefix == 0 && (t.Memory && t.Digit()&^1 == 2 || !t.Memory && t.Digit() >= 5)
}

// A vectorPlace is a vector register, or the memory that holds one.
type vectorPlace place

func vectorRegister(number uint8) vectorPlace { return vectorPlace{reg: lane(number, 0)} }

// vectorRM returns the r/m operand, which in memory is size bytes long.
func (t *translator) vectorRM(size uint8) vectorPlace {
	if t.Memory {
		return vectorPlace(t.rm(size))
	}
	return vectorRegister(t.RM)
}

// firstSource returns the first source operand, which in the legacy encoding is also the destination.
func (t *translator) firstSource() vectorPlace {
	if t.Encoding == x86.Legacy {
		return vectorRegister(t.Reg)
	}
	return vectorRegister(t.V)
}

func (v vectorPlace) lane(i uint8) place {
	if v.size = 8; v.memory {
		v.offset.imm += 8 * int64(i)
	} else {
		v.reg += micro.Reg(i)
	}
	return place(v)
}

// zeroLanes zeroes a register's lanes, starting at from. The legacy encoding leaves lanes above 128 bits alone.
func (t *translator) zeroLanes(v vectorPlace, from uint8) {
	end := uint8(micro.Lanes)
	if t.Encoding == x86.Legacy {
		end = 2
	}
	for i := from; i < end && !v.memory; i++ {
		t.write(v.lane(i), constant(0))
	}
}

func (t *translator) moveLanes(to, from vectorPlace, lanes uint8) {
	for i := range lanes {
		t.move(to.lane(i), from.lane(i))
	}
	t.zeroLanes(to, lanes)
}

func (t *translator) moveVector() bool {
	reg, lanes := vectorRegister(t.Reg), t.lanes()
	switch op, scalar := t.Opcode, t.isScalar(); {
	case op == 0x0f10 && !scalar, op == 0x0f28, op == 0x0f6f && t.Prefix != 0:
		t.moveLanes(reg, t.vectorRM(8*lanes), lanes)
	case op == 0x0f11 && !scalar, op == 0x0f29, op == 0x0f7f && t.Prefix != 0:
		t.moveLanes(t.vectorRM(8*lanes), reg, lanes)
	case op == 0x0f7e && t.Prefix == 0xf3: // movq
		t.moveLanes(reg, t.vectorRM(8), 1)
	case op == 0x0fd6 && t.Prefix == 0x66:
		t.moveLanes(t.vectorRM(8), reg, 1)
	case op == 0x0f10 && t.Memory: // movss, movsd
		t.move(reg.lane(0), t.rm(t.floatSize()))
		t.zeroLanes(reg, 1)
	case op == 0x0f11 && t.Memory:
		t.write(t.rm(t.floatSize()), register(reg.reg))
	case op == 0x0f6e && t.Prefix == 0x66: // movd, movq
		t.move(reg.lane(0), t.rm(t.generalSize()))
		t.zeroLanes(reg, 1)
	case op == 0x0f7e && t.Prefix == 0x66:
		t.write(t.rm(t.generalSize()), register(reg.reg))
	case op == 0x0f16 && !scalar: // movhps, movlhps
		t.join(t.vectorRM(8).lane(0))
	case op == 0x0f6c && lanes == 2 && t.Encoding != x86.EVEX: // punpcklqdq
		t.join(t.vectorRM(16).lane(0))
	case op == 0x3a22 && t.W && t.Immediate&1 == 1: // pinsrq
		t.join(t.rm(8))
	default:
		return false
	}
	return true
}

// join writes a vector whose low lane is the first source's, and whose high lane is high.
func (t *translator) join(high place) {
	to := vectorRegister(t.Reg)
	low := t.copy(t.value(t.firstSource().lane(0)))
	t.move(to.lane(1), high)
	t.write(to.lane(0), register(low))
	t.zeroLanes(to, 2)
}

func (t *translator) computeVector() bool {
	to := vectorRegister(t.Reg)
	isXor := t.Opcode == 0x0f57 || t.Opcode == 0x0fef && t.Prefix == 0x66
	if isXor && !t.Memory && t.firstSource() == vectorRegister(t.RM) {
		t.zeroLanes(to, 0)
		return true
	}
	if t.Prefix != 0x66 || t.Encoding == x86.EVEX {
		return false
	}
	switch t.Opcode {
	case 0x0f74:
		t.eachLane(micro.EqualBytes)
	case 0x0fdb:
		t.eachLane(micro.And)
	case 0x0feb:
		t.eachLane(micro.Or)
	case 0x0fef:
		t.eachLane(micro.Xor)
	case 0x0fd7: // pmovmskb
		signs := constant(0)
		for i := t.lanes(); i > 0; i-- {
			t.emit(micro.ByteSigns, 8, micro.Reg(t.Reg), lane(t.RM, i-1), signs, noFlags)
			signs = register(micro.Reg(t.Reg))
		}
	default:
		return false
	}
	return true
}

func (t *translator) eachLane(code micro.Code) {
	to, first, second := vectorRegister(t.Reg), t.firstSource(), t.vectorRM(8*t.lanes())
	for i := range t.lanes() {
		t.compute(code, to.lane(i), t.read(first.lane(i)), t.value(second.lane(i)), noFlags)
	}
	t.zeroLanes(to, t.lanes())
}
