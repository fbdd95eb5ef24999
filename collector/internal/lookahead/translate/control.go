package translate

import (
	"phased/collector/internal/lookahead/micro"
	"phased/word"
)

// The truth tables of single flags, from which those of conditions are made.
const (
	carry    = 0xaaaa
	zero     = 0xcccc
	sign     = 0xf0f0
	overflow = 0xff00
	parity   = carry // it takes carry's place in the index
)

var (
	always = use{aux: 0xffff}
	ifZero = use{micro.ZF, zero}

	// The even condition codes. Each odd one is the opposite of the one before.
	conditions = [8]use{
		{micro.OF, overflow},
		{micro.CF, carry},
		ifZero,
		{micro.CF | micro.ZF, carry | zero},
		{micro.SF, sign},
		{micro.PF, parity},
		{micro.SF | micro.OF, sign ^ overflow},
		{micro.SF | micro.OF | micro.ZF, sign ^ overflow | zero},
	}
)

// condition returns the one in the opcode's low bits.
func (t *translator) condition() use {
	condition := conditions[t.Opcode>>1&7]
	if t.Opcode&1 != 0 {
		condition.aux = ^condition.aux
	}
	return condition
}

func (t *translator) choose(to place, condition use, otherwise micro.Reg, then value) {
	t.compute(micro.Select, to, otherwise, then, condition)
}

func (t *translator) transfer(kind word.Kind, condition use, target value) {
	t.emit(micro.Transfer, 8, micro.Discard, micro.Zero, target, condition)
	t.ops = append(t.ops, micro.Op{})
	*t.ops[len(t.ops)-1].Link() = micro.NewLink(t.Next-uint64(t.Len), kind)
}

func (t *translator) control(kind word.Kind) bool {
	condition, target := always, constant(int64(t.Target()))
	switch kind {
	case word.Conditional:
		if t.Opcode&^3 == 0xe0 { // loop and jrcxz, which compilers do not emit
			return false
		}
		condition = t.condition()
	case word.Jump:
	case word.TableJump, word.IndirectJump:
		target = t.value(t.rm(8))
	case word.IndirectCall:
		if target = t.value(t.rm(8)); target.reg == rsp {
			return false
		}
		fallthrough
	case word.Call:
		t.push(constant(int64(t.Next)))
	case word.Return:
		target = t.value(memoryAt(rsp, 0, 8))
		t.advance(rsp, constant(8+t.Immediate&0xffff))
	default:
		return false
	}
	t.transfer(kind, condition, target)
	return t.Size() != 2
}
