package translate

import "phased/collector/internal/lookahead/micro"

// A flagUse is how a micro-op writes or reads the flags.
type flagUse struct {
	flags micro.Flags
	aux   uint16
}

// writes returns the flagUse that sets the flags in all. Those that are not in computed become unknown.
func writes(all, computed micro.Flags) flagUse { return flagUse{all, uint16(all &^ computed)} }

var (
	noFlags    flagUse
	arithmetic = writes(micro.AllFlags, ^micro.PF)
	keepCarry  = writes(micro.AllFlags&^micro.CF, ^micro.PF)
	product    = writes(micro.AllFlags, micro.CF|micro.OF)
	carryOnly  = writes(micro.CF, micro.CF)
	undefined  = writes(micro.AllFlags, 0)
)

func (t *translator) emit(code micro.Code, size uint8, dst, a micro.Reg, b value, u flagUse) {
	t.ops = append(t.ops, micro.Op{
		Code: code, Dst: dst, A: a, B: b.reg, Form: micro.Form(size, b.shift),
		Flags: u.flags, Aux: u.aux, Imm: uint64(b.imm),
	})
}

func (t *translator) allocate() micro.Reg {
	t.free++
	return t.free - 1
}

// temporary computes into a new register, without changing the flags.
func (t *translator) temporary(code micro.Code, size uint8, a micro.Reg, b value) micro.Reg {
	dst := t.allocate()
	t.emit(code, size, dst, a, b, noFlags)
	return dst
}

func (t *translator) copy(v value) micro.Reg { return t.temporary(micro.Add, 8, micro.Zero, v) }

func (t *translator) assign(dst micro.Reg, v value) { t.write(place{reg: dst, size: 8}, v) }

// compute writes an operation's result to a place, at the place's width.
func (t *translator) compute(code micro.Code, to place, a micro.Reg, b value, u flagUse) {
	if to.isWhole() {
		t.emit(code, to.size, to.reg, a, b, u)
		return
	}
	result := t.allocate()
	t.emit(code, to.size, result, a, b, u)
	t.write(to, register(result))
}

func (t *translator) update(code micro.Code, p place, b value, u flagUse) {
	t.compute(code, p, t.read(p), b, u)
}

// forget makes general registers unknown.
func (t *translator) forget(regs ...micro.Reg) {
	op := micro.Op{Code: micro.Forget}
	for _, reg := range regs {
		op.Imm |= 1 << (reg & 15)
	}
	t.ops = append(t.ops, op)
}

func (t *translator) forgetFlags() {
	t.ops = append(t.ops, micro.Op{Code: micro.Forget, Flags: micro.AllFlags})
}

// clobber makes a place unknown. A place in memory may have any size.
func (t *translator) clobber(p place) {
	if p.memory {
		t.emit(micro.Clobber, 8, micro.Discard, t.temporary(micro.Add, 8, p.reg, p.offset), constant(int64(p.size)), noFlags)
	} else {
		t.forget(p.reg)
	}
}
