package unwind

import (
	"encoding/binary"
	"testing"

	"phased/word/profile"
)

// oneRule is code that has the same rule and the same instructions everywhere.
type oneRule struct {
	rule, inferred *Rule
}

func (c oneRule) Rule(address uint64) (*Rule, bool) {
	if address%3 == 0 {
		return nil, address != 0
	}
	return c.rule, true
}

func (c oneRule) InferredRule(uint64, bool) *Rule { return c.inferred }

func (oneRule) CallBefore(address uint64) (uint64, bool) { return address &^ 0xff, address%5 != 0 }

func (oneRule) Function(address uint64) (start, end uint64, ok bool) {
	return address &^ 0xff, address | 0xff, true
}

const stackStart = 0x1000

func threadOn(stack []byte) *Thread {
	t := &Thread{Stack: [2]Region{{Start: stackStart, Bytes: stack}}}
	for register := range uint8(registers) {
		t.Set(register, stackStart)
	}
	return t
}

func FuzzWalk(f *testing.F) {
	stack := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(make([]byte, 0, 16), stackStart+16), 0x2003)
	f.Add([]byte("\x0c\x07\x08\x90\x01"), []byte("\x41\x0e\x10\x86\x02\x0a\x43\x0d\x06\x0b"), []byte("\x48\x83\xc4\x08\x5d\xc3"), stack, false)
	f.Add([]byte("\x0c\x1f\x00"), []byte("\x0f\x0b\x77\x08\x80\x00\x3f\x1a\x3b\x2a\x33\x24\x22"), []byte("\x74\x01\xc9\xc3"), stack, true)
	f.Fuzz(func(t *testing.T, shared, instructions, code, stack []byte, isARM bool) {
		arch := X86
		if isARM {
			arch = ARM64
		}
		cie := CIE{CodeAlignment: 1, DataAlignment: -8, Link: uint64(arch.link), Signal: len(stack)%2 == 1, Instructions: shared}
		rule, _ := cie.Rule(instructions, 4)
		for _, rule := range []*Rule{rule, StackSwitch, arch.GoRule(int32(len(code)), isARM)} {
			frames, end := Walker{Arch: arch, Code: oneRule{rule, arch.InferRule(code, 0)}}.Walk(threadOn(stack), nil)
			if len(frames) > MaxFrames || end == profile.NoStack {
				t.Fatalf("%d frames, ending with %d", len(frames), end)
			}
		}
	})
}

func FuzzExpression(f *testing.F) {
	f.Add("\x77\x08\x80\x00\x3f\x1a\x3b\x2a\x33\x24\x22\x06", make([]byte, 16))
	f.Fuzz(func(_ *testing.T, expression string, stack []byte) { evaluate(expression, threadOn(stack), stackStart) })
}

func TestInferredRules(t *testing.T) {
	for name, c := range map[string]struct {
		code     string
		base     uint8
		offset   int32
		restored int
	}{
		"at its start":            {"\x55\x48\x89\xe5\x53\x48\x83\xec\x18\xc9\xc3", X86.sp, 8, 0},
		"add, pop and pop":        {"\x48\x83\xc4\x28\x5d\x5b\xc3", X86.sp, 64, 2},
		"after alloca":            {"\x48\x29\xc4\x48\x8d\x65\xf8\x5b\x5d\xc3", X86.fp, 16, 2},
		"out of a loop":           {"\x74\x02\xeb\xfc\x5b\xc3", X86.sp, 16, 1},
		"a stub":                  {"\xff\x25\x00\x00\x00\x00", X86.sp, 8, 0},
		"no way out":              {code: "\xeb\xfe"},
		"an unknown stack":        {code: "\x48\x89\xc4\xc3"},
		"a jump through a table":  {code: "\xff\xe0\xc3"},
		"a call that ends it all": {code: "\xe8\x00\x00\x00\x00"},
	} {
		rule := X86.InferRule([]byte(c.code), 0)
		if (rule == nil) != (c.offset == 0) || rule != nil && (rule.cfa.base != c.base || rule.cfa.offset != c.offset || len(rule.saved) != 1+c.restored) {
			t.Errorf("%s: got %+v", name, rule)
		}
	}
}

func (oneRule) FrameSize(uint64) (uint64, bool) { return 0, false }
