package object

import (
	"bytes"
	"debug/elf"
	"math"

	"phased/internal/symbols/unwind"
)

// Pointer encodings, DW_EH_PE_*: a format in the low bits, and what it is relative to in the high.
const (
	encodedWord   = 0x00
	encodedUint16 = 0x02
	encodedUint32 = 0x03
	encodedUint64 = 0x04
	encodedInt16  = 0x0a
	encodedInt32  = 0x0b
	encodedInt64  = 0x0c
	formatBits    = 0x0f
	pcRelative    = 0x10
)

const (
	maxCIEs      = 1 << 16
	maxCIEBytes  = 256
	maxFDEBytes  = 256 << 10
	maxKeptRules = 2 << 20 // bytes of the functions that have been unwound, in one table
)

// A frameTable is .eh_frame or .debug_frame: the call frame information of a file's functions. It gives
// their bounds too, but no names. An entry's name is the offset of its FDE, and its source
// is the offset of its CIE.
type frameTable struct {
	*index
	contents *image // what holds the section
	section  extent
	cies     map[uint32]*cie

	functions map[uint32]*frameFunction
	kept      int
}

type cie struct {
	unwind.CIE
	encoding  uint8 // of its functions' addresses
	augmented bool  // its functions have extra data before their instructions
}

type frameFunction struct {
	instructions []byte
	rules        map[uint64]*unwind.Rule // by where they end
}

// readFrames indexes .eh_frame. It walks the section, since static programs lack the sorted table in .eh_frame_hdr.
func readFrames(im *image) *frameTable { return readFrameTable(im, im, findFrames(im), false) }

// readDebugFrames indexes the .debug_frame of im or of its debug file, which may be nil.
func readDebugFrames(im, debug *image) *frameTable {
	data := im.unpack(".debug_frame")
	if len(data) == 0 && debug != nil {
		data = debug.unpack(".debug_frame")
	}
	return readFrameTable(im, imageOf(data), extent{size: uint64(len(data))}, true)
}

func readFrameTable(im, contents *image, section extent, isDebug bool) *frameTable {
	t := &frameTable{contents: contents, section: section, cies: map[uint32]*cie{}}
	data := contents.read(section, maxTableBytes)
	var entries []entry
	for all := im.cursor(data); len(entries) < maxFunctions && len(t.cies) < maxCIEs; {
		at := uint32(len(data) - len(all.Rest))
		record := im.cursor(all.Take(uint64(all.Uint32())))
		if len(record.Rest) == 0 {
			break
		}
		cieAt := record.Uint32()
		if isDebug && cieAt == math.MaxUint32 || !isDebug && cieAt == 0 {
			t.cies[at] = readCIE(record)
			continue
		}
		if !isDebug {
			cieAt = at + 4 - cieAt
		}
		if c := t.cies[cieAt]; c != nil {
			start := record.pointer(c.encoding, section.address+uint64(at)+8)
			if e, ok := im.code(start, record.pointer(c.encoding&formatBits, 0)); ok && e.size > 0 {
				e.name, e.source = at, cieAt
				entries = append(entries, e)
			}
		}
	}
	t.index = newIndex(entries)
	return t
}

// rule returns the rule at a file offset, or nil. Im is the file that the table describes.
func (t *frameTable) rule(im *image, offset uint64) *unwind.Rule {
	e, ok := t.holding(offset)
	if !ok {
		return nil
	}
	c, function := t.cies[e.source], t.functions[e.name]
	if function == nil {
		if t.functions == nil || t.kept > maxKeptRules {
			t.functions, t.kept = map[uint32]*frameFunction{}, 0
		}
		function = &frameFunction{t.readInstructions(im, e.name, c), map[uint64]*unwind.Rule{}}
		t.functions[e.name], t.kept = function, t.kept+len(function.instructions)
	}
	rule, end := c.Rule(function.instructions, offset-uint64(e.start))
	if known := function.rules[end]; known != nil {
		return known // so that the addresses of one row share their memory
	}
	const ruleBytes = 256
	function.rules[end], t.kept = rule, t.kept+ruleBytes
	return rule
}

// readInstructions reads those of the FDE at an offset into the section.
func (t *frameTable) readInstructions(im *image, at uint32, c *cie) []byte {
	const usualSize = 256
	fde := t.section.from(uint64(at))
	record := im.cursor(t.contents.readUpTo(fde, usualSize))
	size := uint64(record.Uint32())
	if size > uint64(len(record.Rest)) {
		record = im.cursor(t.contents.readUpTo(fde.from(4), min(size, maxFDEBytes)))
	}
	record = im.cursor(record.Take(size))
	record.skip(4)
	record.pointer(c.encoding, 0)
	record.pointer(c.encoding, 0)
	if c.augmented {
		record.Sized()
	}
	if record.Short {
		return []byte{0x3f} // an instruction that is not known, so that there is no rule
	}
	return bytes.Clone(record.Rest)
}

func (t *frameTable) footprint() int {
	if t == nil {
		return 0
	}
	size := t.index.footprint() + t.kept + len(t.cies)*maxCIEBytes
	if t.contents.inMemory {
		size += int(t.section.size)
	}
	return size
}

// findFrames locates .eh_frame, also in a file that has lost its section headers.
func findFrames(im *image) extent {
	if s, ok := im.section(".eh_frame"); ok {
		return s.extent
	}
	var address uint64
	for _, s := range im.segments {
		if s.kind == elf.PT_GNU_EH_FRAME {
			header := im.cursor(im.read(extent{offset: s.offset, size: 12}, 12))
			header.skip(1)
			encoding := header.Uint8()
			header.skip(2)
			address = header.pointer(encoding, s.address+4)
		}
	}
	for _, s := range im.segments {
		if into := address - s.address; address != 0 && s.kind == elf.PT_LOAD && into < s.size {
			return extent{offset: s.offset + into, size: s.size - into, address: address}
		}
	}
	return extent{}
}

// readCIE reads what follows a CIE's id. It returns nil for one that is too long to be real.
func readCIE(record cursor) *cie {
	c := &cie{encoding: encodedWord}
	version := record.Uint8()
	augmentation := record.Take(uint64(bytes.IndexByte(record.Rest, 0) + 1))
	if version >= 4 {
		record.skip(2) // the sizes of an address and of a segment
	}
	c.CodeAlignment, c.DataAlignment = record.Uvarint(), record.Sleb()
	if version == 1 {
		c.Link = uint64(record.Uint8())
	} else {
		c.Link = record.Uvarint()
	}
	extra := record
	for _, letter := range augmentation {
		switch letter {
		case 'z':
			c.augmented, extra.Rest = true, record.Sized()
		case 'L':
			extra.skip(1)
		case 'P':
			extra.pointer(extra.Uint8(), 0)
		case 'R':
			c.encoding = extra.Uint8()
		case 'S':
			c.Signal = true
		}
	}
	if len(record.Rest) > maxCIEBytes {
		return nil
	}
	c.Instructions = bytes.Clone(record.Rest)
	return c
}

// pointer reads an encoded pointer. The pointer's own address, here, is the base of a relative one.
func (c *cursor) pointer(encoding uint8, here uint64) uint64 {
	var value uint64
	switch encoding & formatBits {
	case encodedWord:
		value = c.word()
	case encodedUint16:
		value = uint64(c.Uint16())
	case encodedUint32:
		value = uint64(c.Uint32())
	case encodedInt16:
		value = uint64(int16(c.Uint16()))
	case encodedInt32:
		value = uint64(int32(c.Uint32()))
	case encodedUint64, encodedInt64:
		value = c.Uint64()
	default:
		c.Rest = nil
	}
	if encoding&^formatBits == pcRelative {
		value += here
	}
	return value
}
