package unwind

import (
	"math"

	"phased/internal/field"
)

// A CIE is the part of the call frame information that many functions share.
type CIE struct {
	CodeAlignment uint64
	DataAlignment int64
	Link          uint64 // the column of the return address
	Signal        bool   // its functions are called by the kernel, to return from a signal handler
	Instructions  []byte
}

// maxRemembered bounds the rows that DW_CFA_remember_state keeps. Compilers nest them one deep.
const maxRemembered = 16

// A row is the state of the table that the instructions describe.
type row struct {
	cfa   location
	saved [registers]location
}

type interpreter struct {
	*CIE
	row, initial row
	remembered   []row
	offset       uint64 // into the function
}

// Rule runs a function's call frame instructions, and returns the rule at an offset into it, with
// the offset at which that rule ends. The rule is nil if the instructions are malformed.
func (cie *CIE) Rule(instructions []byte, offset uint64) (rule *Rule, end uint64) {
	in := interpreter{CIE: cie}
	ok := in.run(cie.Instructions, math.MaxUint64)
	if in.initial, in.offset = in.row, 0; !ok || !in.run(instructions, offset) || cie.Link >= registers {
		return nil, 0
	}
	if end = in.offset; end <= offset {
		end = math.MaxUint64
	}
	if in.row.saved[cie.Link].kind == undefined {
		return Outermost, end
	}
	var buffer [registers]location
	saved := buffer[:0]
	for register, l := range in.row.saved {
		if l.register = uint8(register); l.kind != unchanged {
			saved = append(saved, l)
		}
	}
	return &Rule{cfa: in.row.cfa, saved: append([]location(nil), saved...), link: uint8(cie.Link), interrupted: cie.Signal}, end
}

func (in *interpreter) run(instructions []byte, until uint64) bool {
	c := field.Cursor{Rest: instructions}
	for len(c.Rest) > 0 && in.offset <= until {
		if !in.execute(c.Uint8(), &c) {
			return false
		}
	}
	return !c.Short
}

// execute runs one of the DW_CFA instructions.
func (in *interpreter) execute(op uint8, c *field.Cursor) bool {
	cfa := &in.row.cfa
	scaled := func(n int64) int32 { return int32(n * in.DataAlignment) }
	switch op >> 6 {
	case 1: // advance_loc
		in.offset += uint64(op&63) * in.CodeAlignment
		return true
	case 2: // offset
		in.set(uint64(op&63), location{kind: atCFA, offset: scaled(int64(c.Uvarint()))})
		return true
	case 3: // restore
		in.restore(uint64(op & 63))
		return true
	}
	switch op {
	case 0x00, 0x2c, 0x2d: // nop, and arm64's notes on whether the return address is signed
	case 0x02: // advance_loc1
		in.offset += uint64(c.Uint8()) * in.CodeAlignment
	case 0x03: // advance_loc2
		in.offset += uint64(c.Uint16()) * in.CodeAlignment
	case 0x04: // advance_loc4
		in.offset += uint64(c.Uint32()) * in.CodeAlignment
	case 0x05: // offset_extended
		in.set(c.Uvarint(), location{kind: atCFA, offset: scaled(int64(c.Uvarint()))})
	case 0x06: // restore_extended
		in.restore(c.Uvarint())
	case 0x07: // undefined
		in.set(c.Uvarint(), location{kind: undefined})
	case 0x08: // same_value
		in.set(c.Uvarint(), location{})
	case 0x09: // register
		in.set(c.Uvarint(), location{kind: isRegister, base: registerNumber(c)})
	case 0x0a: // remember_state
		in.remembered = append(in.remembered, in.row)
		return len(in.remembered) <= maxRemembered
	case 0x0b: // restore_state
		last := len(in.remembered) - 1
		if last < 0 {
			return false
		}
		in.row, in.remembered = in.remembered[last], in.remembered[:last]
	case 0x0c: // def_cfa
		*cfa = location{kind: isRegister, base: registerNumber(c), offset: int32(c.Uvarint())}
	case 0x0d: // def_cfa_register
		cfa.kind, cfa.base = isRegister, registerNumber(c)
	case 0x0e: // def_cfa_offset
		cfa.offset = int32(c.Uvarint())
	case 0x0f: // def_cfa_expression
		cfa.kind, cfa.expression = isExpression, expression(c)
	case 0x10: // expression
		in.set(c.Uvarint(), location{kind: atExpression, expression: expression(c)})
	case 0x11: // offset_extended_sf
		in.set(c.Uvarint(), location{kind: atCFA, offset: scaled(c.Sleb())})
	case 0x12: // def_cfa_sf
		*cfa = location{kind: isRegister, base: registerNumber(c), offset: scaled(c.Sleb())}
	case 0x13: // def_cfa_offset_sf
		cfa.offset = scaled(c.Sleb())
	case 0x14: // val_offset
		in.set(c.Uvarint(), location{kind: isCFA, offset: scaled(int64(c.Uvarint()))})
	case 0x15: // val_offset_sf
		in.set(c.Uvarint(), location{kind: isCFA, offset: scaled(c.Sleb())})
	case 0x16: // val_expression
		in.set(c.Uvarint(), location{kind: isExpression, expression: expression(c)})
	case 0x2e: // GNU_args_size
		c.Uvarint()
	default:
		return false
	}
	return true
}

// set ignores vector registers.
func (in *interpreter) set(register uint64, l location) {
	if register < registers {
		in.row.saved[register] = l
	}
}

func (in *interpreter) restore(register uint64) {
	if register < registers {
		in.row.saved[register] = in.initial.saved[register]
	}
}

func registerNumber(c *field.Cursor) uint8 { return uint8(min(c.Uvarint(), unused)) }

// expression reads one, and gives one that cannot be evaluated in place of any that is too long.
func expression(c *field.Cursor) string {
	const longest = 64
	if text := c.Sized(); len(text) <= longest {
		return string(text)
	}
	return "\xff"
}
