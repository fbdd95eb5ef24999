package translate

// x87Stores gives the bytes that each memory form writes, by opcode and digit.
var x87Stores = [8][8]uint8{
	1: {2: 4, 3: 4, 6: 28, 7: 2},
	3: {1: 4, 2: 4, 3: 4, 7: 10},
	5: {1: 8, 2: 8, 3: 8, 6: 108, 7: 2},
	7: {1: 2, 2: 2, 3: 2, 6: 10, 7: 8},
}

// x87 makes unknown what a floating-point instruction writes outside its own stack.
func (t *translator) x87() {
	switch digit := t.Digit(); {
	case t.Memory:
		if size := x87Stores[t.Opcode&7][digit]; size != 0 {
			t.clobber(t.rm(size))
		}
	case t.Opcode == 0xdf && digit == 4: // fnstsw
		t.forget(rax)
	case (t.Opcode == 0xdb || t.Opcode == 0xdf) && (digit == 5 || digit == 6): // fcomi
		t.forgetFlags()
	}
}
