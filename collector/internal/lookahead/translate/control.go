package translate

import (
	"phased/collector/internal/lookahead/micro"
	"phased/word"
)

// These are the truth tables of single flags, from which the tables of conditions are built.
const (
	carry    = 0xaaaa
	zero     = 0xcccc
	sign     = 0xf0f0
	overflow = 0xff00
	parity   = carry // parity takes carry's place in the index
)

var (
	always = flagUse{aux: 0xffff}
	ifZero = flagUse{micro.ZF, zero}

	// The even condition codes. Each odd one is the opposite of the one before.
	conditions = [8]flagUse{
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

// condition returns the condition that the opcode's low bits encode.
func (t *translator) condition() flagUse {
	condition := conditions[t.Opcode>>1&7]
	if t.Opcode&1 != 0 {
		condition.aux = ^condition.aux
	}
	return condition
}

func (t *translator) choose(to place, condition flagUse, otherwise micro.Reg, then value) {
	t.compute(micro.Select, to, otherwise, then, condition)
}

func (t *translator) transfer(kind word.Kind, condition flagUse, to value) {
	t.emit(micro.Transfer, 8, micro.Discard, micro.Zero, to, condition)
	t.ops = append(t.ops, micro.Op{})
	*t.ops[len(t.ops)-1].Link() = micro.NewLink(t.Next-uint64(t.Len), kind)
}

func (t *translator) control(kind word.Kind) bool {
	condition, to := always, inCode(t.Target())
	switch kind {
	case word.Conditional:
		if t.Opcode&^3 == 0xe0 { // loop and jrcxz, which compilers do not emit
			return false
		}
		condition = t.condition()
	case word.Jump:
	case word.TableJump, word.IndirectJump:
		to = t.value(t.rm(8))
	case word.IndirectCall:
		if to = t.value(t.rm(8)); to.reg == rsp {
			return false
		}
		fallthrough
	case word.Call:
		t.push(inCode(t.Next))
	case word.Return:
		to = t.value(memoryAt(rsp, 0, 8))
		t.advance(rsp, constant(8+t.Immediate&0xffff))
	default:
		return false
	}
	t.transfer(kind, condition, to)
	return t.Size() != 2
}
