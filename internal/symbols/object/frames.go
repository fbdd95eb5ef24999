package object

import (
	"bytes"
	"debug/elf"
)

// These are the pointer encodings (DW_EH_PE_*). The low bits give the format, and the high bits give the base to
// which the pointer is relative.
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

// readFrames indexes the functions in .eh_frame, which gives their bounds but not their names. It walks the whole
// section, because static programs lack the sorted table in .eh_frame_hdr.
func readFrames(im *image) *index {
	const maxCIEs = 1 << 16
	frames := findFrames(im)
	data := im.read(frames, maxTableBytes)
	encodings := make(map[int]uint8) // by the offset of their CIE
	var entries []entry
	for all := im.cursor(data); len(entries) < maxFunctions && len(encodings) < maxCIEs; {
		at := len(data) - len(all.Rest)
		record := im.cursor(all.Take(uint64(all.Uint32())))
		if len(record.Rest) == 0 {
			break
		}
		toCIE := int(record.Uint32())
		if toCIE == 0 {
			encodings[at] = addressEncoding(record)
		} else if encoding, ok := encodings[at+4-toCIE]; ok {
			start := record.pointer(encoding, frames.address+uint64(at)+8)
			if e, ok := im.code(start, record.pointer(encoding&formatBits, 0)); ok && e.size > 0 {
				entries = append(entries, e)
			}
		}
	}
	return newIndex(entries)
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

// addressEncoding returns the pointer encoding of the records that refer to a common information entry (CIE).
func addressEncoding(cie cursor) uint8 {
	version := cie.Uint8()
	augmentation := cie.Take(uint64(bytes.IndexByte(cie.Rest, 0) + 1))
	cie.Uvarint() // code alignment
	cie.Uvarint() // data alignment
	if version == 1 {
		cie.skip(1) // return address register
	} else {
		cie.Uvarint()
	}
	for _, letter := range augmentation {
		switch letter {
		case 'z':
			cie.Uvarint()
		case 'L':
			cie.skip(1)
		case 'P':
			cie.pointer(cie.Uint8(), 0)
		case 'R':
			return cie.Uint8()
		}
	}
	return encodedWord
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
