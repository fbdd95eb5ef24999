package unwind

import (
	"unsafe"

	"phased/internal/field"
)

// evaluate runs a DWARF expression with the CFA on its stack. It knows the operations that compilers and
// hand-written assembly use in call frame information. None of those jumps, so it always ends.
func evaluate(expression string, t *Thread, cfa uint64) (uint64, bool) {
	stack := append(make([]uint64, 0, 8), cfa)
	c := field.Cursor{Rest: unsafe.Slice(unsafe.StringData(expression), len(expression))}
	for len(c.Rest) > 0 {
		op, top := c.Uint8(), len(stack)-1
		var value uint64
		ok := true
		switch {
		case 0x30 <= op && op < 0x50: // DW_OP_lit
			value = uint64(op - 0x30)
		case 0x70 <= op && op < 0x90: // DW_OP_breg
			value, ok = t.get(op - 0x70)
			value += uint64(c.Sleb())
		case 0x08 <= op && op <= 0x11:
			value = constant(op, &c)
		case op == 0x12: // DW_OP_dup
			value = stack[top]
		case op == 0x06: // DW_OP_deref
			value, ok = t.load(stack[top])
			stack = stack[:top]
		case op == 0x23: // DW_OP_plus_uconst
			value, stack = stack[top]+c.Uvarint(), stack[:top]
		case top == 0:
			ok = false
		default:
			value, ok = binaryOperation(op, stack[top-1], stack[top])
			stack = stack[:top-1]
		}
		if !ok {
			return 0, false
		}
		stack = append(stack, value)
	}
	return stack[len(stack)-1], !c.Short
}

// constant reads the operand of DW_OP_const1u to DW_OP_consts.
func constant(op uint8, c *field.Cursor) uint64 {
	switch op {
	case 0x08:
		return uint64(c.Uint8())
	case 0x09:
		return uint64(int8(c.Uint8()))
	case 0x0a:
		return uint64(c.Uint16())
	case 0x0b:
		return uint64(int16(c.Uint16()))
	case 0x0c:
		return uint64(c.Uint32())
	case 0x0d:
		return uint64(int32(c.Uint32()))
	case 0x10:
		return c.Uvarint()
	case 0x11:
		return uint64(c.Sleb())
	}
	return c.Uint64()
}

func binaryOperation(op uint8, a, b uint64) (uint64, bool) {
	switch op {
	case 0x13: // DW_OP_drop
		return a, true
	case 0x1a:
		return a & b, true
	case 0x1c:
		return a - b, true
	case 0x1e:
		return a * b, true
	case 0x21:
		return a | b, true
	case 0x22:
		return a + b, true
	case 0x24:
		return a << b, true
	case 0x25:
		return a >> b, true
	case 0x2a: // DW_OP_ge
		if int64(a) >= int64(b) {
			return 1, true
		}
		return 0, true
	}
	return 0, false
}
