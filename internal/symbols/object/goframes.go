package object

import (
	"bytes"
	"debug/elf"

	"phased/internal/field"
	"phased/internal/symbols/unwind"
)

// Go's table gives each function's frame size, and the calls that were inlined into it, as lists of
// values by address. Stacks are unwound by them from Go 1.18, and by frame pointers before that.

// goUnwinding holds what has been read of a Go table for unwinding.
type goUnwinding struct {
	functions map[uint32]*goFunction // by the offset of their record
	kept      int                    // bytes, roughly
	data      extent                 // what the offsets of functions' data count from
	located   bool                   // data has been looked for
}

// A goFunction is a runtime._func.
type goFunction struct {
	rule         *unwind.Rule // if one rule holds throughout
	injected     bool
	frameSizes   []byte
	inlineIndex  []byte
	inlineTreeAt uint64
	rules        map[int32]*unwind.Rule // by frame size
	inlined      map[int32]inlinedCall  // by index
}

type inlinedCall struct {
	name   string // empty if the entry is damaged
	callAt uint32 // an offset into the function, at which the caller is the innermost
}

const (
	goTopFrame = 1 << 0 // abi.FuncFlagTopFrame
	goWritesSP = 1 << 1 // abi.FuncFlagSPWrite

	inlineIndexTable = 2 // abi.PCDATA_InlTreeIndex
	inlineTreeData   = 3 // abi.FUNCDATA_InlTree

	maxValueBytes = 64 << 10
	maxInlining   = 64
)

func (t *goTable) frame(im *image, arch *unwind.Arch, e entry, offset uint64) Frame {
	frame := Frame{IsGo: true}
	if t.magic != go118Magic && t.magic != go120Magic {
		return frame
	}
	u := &t.unwinding
	f := u.functions[e.source]
	if f == nil {
		if u.functions == nil || u.kept > maxKeptRules {
			u.functions, u.kept = map[uint32]*goFunction{}, 0
		}
		f = t.readFunction(im, e)
		u.functions[e.source], u.kept = f, u.kept+512+len(f.frameSizes)+len(f.inlineIndex)
	}
	step := uint32(1)
	if im.machine == elf.EM_AARCH64 {
		step = 4
	}
	at := uint32(offset) - e.start
	if size := valueAt(f.frameSizes, at, step); f.rule != nil {
		frame.Rule = f.rule
	} else if frame.Rule = f.rules[size]; frame.Rule == nil && size >= 0 {
		frame.Rule = arch.GoRule(size, f.injected)
		f.rules[size] = frame.Rule
	}
	for index := valueAt(f.inlineIndex, at, step); index >= 0; index = valueAt(f.inlineIndex, at, step) {
		call, known := f.inlined[index]
		if !known {
			call = t.readInlinedCall(im, f, index)
			f.inlined[index], u.kept = call, u.kept+64+len(call.name)
		}
		if call.name == "" || call.callAt >= e.size || len(frame.Inlined) == maxInlining {
			frame.Inlined = nil
			break
		}
		frame.Inlined, at = append(frame.Inlined, call.name), call.callAt
	}
	return frame
}

func (t *goTable) readFunction(im *image, e entry) *goFunction {
	c := im.cursor(im.readUpTo(t.from(t.recordsAt+uint64(e.source)), 128))
	c.skip(16) // entryOff, nameOff, args, deferreturn
	frameSizesAt := c.Uint32()
	c.skip(8) // pcfile, pcln
	tables := uint64(c.Uint32())
	if c.skip(4); t.magic == go120Magic { // cuOffset, and then startLine
		c.skip(4)
	}
	c.skip(1) // funcID, whose values change between releases
	flags := c.Uint8()
	c.skip(1)
	dataCount := uint64(c.Uint8())
	tablesAt, dataAt := im.cursor(c.Take(4*tables)), im.cursor(c.Take(4*dataCount))
	tablesAt.skip(4 * inlineIndexTable)
	dataAt.skip(4 * inlineTreeData)

	values := func(at uint32) []byte {
		if at == 0 {
			return nil
		}
		list := im.readUpTo(t.from(t.valuesAt+uint64(at)), min(2*uint64(e.size)+16, maxValueBytes))
		return bytes.Clone(list[:valuesLength(list)])
	}
	f := &goFunction{frameSizes: values(frameSizesAt), rules: map[int32]*unwind.Rule{}, inlined: map[int32]inlinedCall{}}
	if f.inlineTreeAt = uint64(dataAt.Uint32()); !dataAt.Short {
		f.inlineIndex = values(tablesAt.Uint32())
	}
	switch name := im.stringAt(t.from(t.namesAt), uint64(e.name)); {
	case flags&goTopFrame != 0, name == "runtime.mcall": // which never returns to its caller's stack
		f.rule = unwind.Outermost
	case flags&goWritesSP != 0:
		f.rule = unwind.StackSwitch
	default:
		f.injected = name == "runtime.asyncPreempt" || name == "runtime.sigpanic"
	}
	return f
}

// valueAt returns the value at an offset into a function, or -1. The list is pairs of a change of
// value and a length of code, in steps.
func valueAt(list []byte, offset, step uint32) int32 {
	value, end := int32(-1), uint32(0)
	for c := (field.Cursor{Rest: list}); len(c.Rest) > 0; {
		value += int32(c.Varint())
		if end += uint32(c.Uvarint()) * step; offset < end {
			return value
		}
	}
	return -1
}

// valuesLength finds the end of a list: a change of zero, which only the first pair may have.
func valuesLength(list []byte) int {
	c := field.Cursor{Rest: list}
	for first := true; len(c.Rest) > 0 && (first || c.Rest[0] != 0); first = false {
		c.Uvarint()
		c.Uvarint()
	}
	return len(list) - len(c.Rest)
}

func (t *goTable) readInlinedCall(im *image, f *goFunction, index int32) inlinedCall {
	size, nameAt := uint64(16), uint64(4) // of a runtime.inlinedCall
	if t.magic == go118Magic {
		size, nameAt = 20, 12
	}
	if u := &t.unwinding; !u.located {
		u.data, u.located = t.findFunctionData(im), true
	}
	c := im.cursor(im.readUpTo(t.unwinding.data.from(f.inlineTreeAt+uint64(index)*size), size))
	c.skip(nameAt)
	name, callAt, names := uint64(c.Uint32()), c.Uint32(), t.from(t.namesAt)
	// A true name starts just after another has ended.
	if c.Short || name == 0 || t.namesAt+name >= t.valuesAt || im.stringAt(names, name-1) != "" {
		return inlinedCall{}
	}
	return inlinedCall{readable(im.stringAt(names, name)), callAt}
}

// findFunctionData returns what runtime.moduledata calls gofunc.
func (t *goTable) findFunctionData(im *image) extent {
	place := uint64(40) // in words
	if t.magic == go118Magic {
		place = 38
	}
	module, ok := im.section(".go.module")
	if !ok { // before Go 1.26 it lies among other data, and begins with the table's address
		module, _ = im.section(".noptrdata")
		module.extent = module.from(t.findModule(im, module.extent))
	}
	address := im.pointerIn(module.extent, place*im.wordSize)
	// Later releases add fields before it. There it is the first from that place on to point into the table.
	for later := place; ok && later < place+16; later++ {
		if candidate := im.pointerIn(module.extent, later*im.wordSize); candidate-t.address < t.size {
			address = candidate
			break
		}
	}
	for _, s := range im.segments {
		if s.kind == elf.PT_LOAD && address != 0 && address-s.address < s.size {
			return s.from(address - s.address)
		}
	}
	return extent{}
}

// findModule returns the offset of the pointer to the table in some data, or the data's size.
func (t *goTable) findModule(im *image, data extent) uint64 {
	start := le.AppendUint64(le.AppendUint64(nil, t.address), t.address+t.namesAt)
	if at := bytes.Index(im.read(data, maxTableBytes), start); at >= 0 {
		return uint64(at)
	}
	for r := range im.relocations() {
		if r.addend == t.address && r.symbol == 0 && r.address-data.address < data.size {
			return r.address - data.address
		}
	}
	return data.size
}

func (t *goTable) footprint() int {
	if t == nil {
		return 0
	}
	return t.index.footprint() + t.unwinding.kept
}
