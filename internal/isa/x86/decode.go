package x86

// Decode fills in the instruction at the start of code, which lies at address. It reports false if the bytes are cut
// short or are not a valid instruction.
func (in *Instruction) Decode(code []byte, address uint64) bool {
	*in = Instruction{}
	d := decoder{Instruction: in, code: code[:min(len(code), MaxLen)]}
	if !d.opcode() || !d.operands() || d.Len > len(d.code) {
		return false
	}
	in.Next = address + uint64(in.Len)
	if in.Address.Relative {
		in.Address.Displacement += int64(in.Next)
	}
	return true
}

type decoder struct {
	*Instruction
	code    []byte
	r, x, b uint8 // the high bits of the register numbers
}

// next returns the next byte, or zero past the end, so that only Decode has to check the length.
func (d *decoder) next() byte {
	d.Len++
	if d.Len > len(d.code) {
		return 0
	}
	return d.code[d.Len-1]
}

func (d *decoder) signed(size int) int64 {
	var value int64
	for i := range size {
		value |= int64(d.next()) << (8 * i)
	}
	return value << (64 - 8*size) >> (64 - 8*size)
}

// prefixes reads the prefixes, and returns the first byte after them.
func (d *decoder) prefixes() byte {
	for rex := byte(0); ; {
		c := d.next()
		switch c {
		case 0x66:
			d.Word = true
			if d.Prefix == 0 {
				d.Prefix = c
			}
		case 0xf2, 0xf3:
			d.Prefix = c
		case 0x67:
			d.Address.Narrow = true
		case FS, GS:
			d.Address.Segment = c
		case 0x26, 0x2e, 0x36, 0x3e, 0xf0:
		default:
			if c&0xf0 == 0x40 {
				rex = c
				continue
			}
			d.REX, d.W = rex != 0, rex&8 != 0
			d.r, d.x, d.b = rex<<1&8, rex<<2&8, rex<<3&8
			return c
		}
		rex = 0 // a REX prefix counts only directly before the opcode
	}
}

func (d *decoder) opcode() bool {
	switch c := d.prefixes(); c {
	case 0x0f:
		if c = d.next(); c == 0x38 || c == 0x3a {
			d.Opcode = Opcode(c)<<8 | Opcode(d.next())
		} else {
			d.Opcode = 0x0f00 | Opcode(c)
		}
	case 0xc4, 0xc5, 0x62:
		return !d.REX && d.Prefix == 0 && d.vectorOpcode(c)
	default:
		d.Opcode = Opcode(c)
	}
	return true
}

func (d *decoder) vectorOpcode(escape byte) bool {
	first := d.next()
	second, table := first&0x7f, byte(1)
	d.r = ^first >> 4 & 8
	if escape != 0xc5 {
		second, table = d.next(), first&0x1f
		d.x, d.b = ^first>>3&8, ^first>>2&8
	}
	d.Encoding, d.W, d.V, d.L = VEX, second&0x80 != 0, ^second>>3&15, second>>2&1
	d.Prefix = [...]byte{0, 0x66, 0xf3, 0xf2}[second&3]
	if escape == 0x62 {
		third := d.next()
		d.Encoding, d.L, d.Mask = EVEX, third>>5&3, third&7
		d.r |= ^first & 16
		d.V |= ^third << 1 & 16
		if table &= 15; second&4 == 0 {
			return false
		}
	}
	if table < 1 || table > 3 && (d.Encoding == VEX || table != 5 && table != 6) {
		return false
	}
	d.Opcode = [...]Opcode{1: 0x0f, 2: 0x38, 3: 0x3a, 5: 5, 6: 6}[table]<<8 | Opcode(d.next())
	return true
}

func (d *decoder) operands() bool {
	sized := min(int(d.Size()), 4)
	d.RM = uint8(d.Opcode)&7 | d.b
	switch d.format() {
	case invalid:
		return false
	case bare:
	case imm8:
		d.Immediate = d.signed(1)
	case imm16:
		d.Immediate = d.signed(2)
	case imm24:
		d.Immediate = d.signed(3)
	case immSized:
		d.Immediate = d.signed(sized)
	case immFull:
		d.Immediate = d.signed(int(d.Size()))
	case relative32:
		d.Immediate = d.signed(4)
		return sized == 4 // processors disagree about the 16-bit form
	case offset:
		size := 8
		if d.Address.Narrow {
			size = 4
		}
		d.Memory, d.Address.Base, d.Address.Index = true, NoRegister, NoRegister
		d.Address.Displacement = d.signed(size)
	case modRMRegister:
		d.next()
	case modRMImm8:
		d.modRM()
		d.Immediate = d.signed(1)
	case modRMImmSized:
		d.modRM()
		d.Immediate = d.signed(sized)
	case modRM:
		d.modRM()
		switch test := d.Digit() < 2; {
		case d.Opcode == 0xf6 && test:
			d.Immediate = d.signed(1)
		case d.Opcode == 0xf7 && test:
			d.Immediate = d.signed(sized)
		case d.Opcode == 0x8f:
			return d.Digit() == 0 // the rest are AMD's XOP
		}
	}
	return true
}

func (d *decoder) modRM() {
	c := d.next()
	mod, base := c>>6, c&7
	d.Reg, d.RM = c>>3&7|d.r, base|d.b
	if mod == 3 {
		if d.Encoding == EVEX {
			d.RM |= d.x << 1
		}
		return
	}
	d.Memory = true
	a := &d.Address
	a.Index = NoRegister
	if base == 4 {
		sib := d.next()
		base = sib & 7
		if index := sib>>3&7 | d.x; index != 4 {
			a.Index, a.Scale = index, sib>>6
		}
	}
	a.Base = base | d.b
	switch {
	case mod == 0 && base == 5:
		a.Base, a.Displacement, a.Relative = NoRegister, d.signed(4), c&7 == 5
	case mod == 1:
		a.Displacement = d.signed(1)
		a.Compressed = d.Encoding == EVEX && a.Displacement != 0
	case mod == 2:
		a.Displacement = d.signed(4)
	}
}
