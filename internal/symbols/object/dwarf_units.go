package object

import (
	"bytes"
	"debug/dwarf"
	"sort"
)

// These limit the work spent on one file's DWARF. Package debug/dwarf is not used because it has no such limits.
const (
	maxDWARFWork = 1 << 25 // in attributes read
	storageCost  = 16      // the work counted for storing one attribute of an abbreviation; a unit costs a multiple
)

// These are the forms (DW_FORM_*) whose meaning matters here. For the others, only the size does.
const (
	formAddr     = 0x01
	formString   = 0x08
	formStrp     = 0x0e
	formRefAddr  = 0x10
	formRef1     = 0x11
	formRefUdata = 0x15
	formStrx     = 0x1a
	formAddrx    = 0x1b
	formImplicit = 0x21
	formRnglistx = 0x23
	formStrx1    = 0x25
	formStrx4    = 0x28
	formAddrx1   = 0x29
	formAddrx4   = 0x2c
)

// A debugInfo is the sections of an image that describe its functions, in 32-bit DWARF 3 to 5.
type debugInfo struct {
	image *image
	units []*unit
	work  int

	info, strings, stringOffsets, addresses, rangeLists, oldRanges []byte
}

// A unit is the part of .debug_info for one source file.
type unit struct {
	*debugInfo
	start, root, end uint64 // offsets of its header, its first entry and the next unit
	version          uint16
	abbreviations    map[uint64]abbreviation
	top              debugEntry
}

type abbreviation struct {
	tag        dwarf.Tag
	attributes []attribute
}

type attribute struct {
	name dwarf.Attr
	value
}

// A value is the value of an attribute. Its form is 0 if the attribute is absent. For an inline string, number is
// the string's offset in .debug_info.
type value struct{ form, number uint64 }

type debugEntry struct {
	tag                                          dwarf.Tag
	name, linkageName, origin, low, high, ranges value
	stringsBase, addressesBase, rangesBase       value
}

func readDWARF(im *image) *debugInfo {
	d := &debugInfo{image: im, info: im.unpack(".debug_info")}
	if len(d.info) == 0 {
		return d
	}
	d.strings, d.stringOffsets, d.addresses = im.unpack(".debug_str"), im.unpack(".debug_str_offsets"), im.unpack(".debug_addr")
	d.rangeLists, d.oldRanges = im.unpack(".debug_rnglists"), im.unpack(".debug_ranges")
	abbreviations := im.unpack(".debug_abbrev")
	for all := im.cursor(d.info); len(all.Rest) > 0 && d.addWork(16*storageCost); {
		u := &unit{debugInfo: d, start: uint64(len(d.info) - len(all.Rest))}
		c := im.cursor(all.Take(uint64(all.Uint32())))
		u.end, u.version = uint64(len(d.info)-len(all.Rest)), c.Uint16()
		table := im.cursor(abbreviations)
		if u.version >= 5 {
			c.skip(2) // the unit's type, and the size of an address
			table.skip(uint64(c.Uint32()))
		} else {
			table.skip(uint64(c.Uint32()))
			c.skip(1)
		}
		u.root, u.abbreviations = u.end-uint64(len(c.Rest)), d.readAbbreviations(table)
		u.top = u.readEntry(&c)
		d.units = append(d.units, u)
	}
	return d
}

// addWork counts some work, and reports whether the total is still below maxDWARFWork.
func (d *debugInfo) addWork(work int) bool {
	d.work += work
	return d.work < maxDWARFWork
}

func (d *debugInfo) readAbbreviations(c cursor) map[uint64]abbreviation {
	table := map[uint64]abbreviation{}
	for code := c.Uvarint(); code != 0; code = c.Uvarint() {
		a := abbreviation{tag: dwarf.Tag(c.Uvarint())}
		c.skip(1) // whether it has children
		for {
			name, form := dwarf.Attr(c.Uvarint()), c.Uvarint()
			if !d.addWork(storageCost) {
				return nil
			}
			if form == 0 {
				break
			}
			v := value{form: form}
			if form == formImplicit {
				v.number = c.Uvarint()
			}
			a.attributes = append(a.attributes, attribute{name, v})
		}
		table[code] = a
	}
	return table
}

// unitAt returns the unit that holds an offset into .debug_info, or the last unit if none does.
func (d *debugInfo) unitAt(offset uint64) *unit {
	return d.units[sort.Search(len(d.units)-1, func(i int) bool { return d.units[i].end > offset })]
}

func (u *unit) cursorAt(offset uint64) cursor {
	return u.image.cursor(u.info[min(offset, u.end):u.end])
}

func (u *unit) readEntry(c *cursor) (e debugEntry) {
	code := c.Uvarint()
	a, known := u.abbreviations[code]
	if code != 0 && !known || !u.addWork(len(a.attributes)) {
		c.Rest = nil
		return e
	}
	e.tag = a.tag
	for _, attribute := range a.attributes {
		switch v := u.readValue(c, attribute.value); attribute.name {
		case dwarf.AttrName:
			e.name = v
		case dwarf.AttrLinkageName:
			e.linkageName = v
		case dwarf.AttrSpecification, dwarf.AttrAbstractOrigin:
			e.origin = v
		case dwarf.AttrLowpc:
			e.low = v
		case dwarf.AttrHighpc:
			e.high = v
		case dwarf.AttrRanges:
			e.ranges = v
		case dwarf.AttrStrOffsetsBase:
			e.stringsBase = v
		case dwarf.AttrAddrBase:
			e.addressesBase = v
		case dwarf.AttrRnglistsBase:
			e.rangesBase = v
		default:
		}
	}
	return e
}

func (u *unit) readValue(c *cursor, v value) value {
	switch v.form {
	case formImplicit, 0x19: // flag_present
	case formAddr:
		v.number = c.word()
	case 0x0b, 0x0c, formRef1, formStrx1, formAddrx1: // data1, flag
		v.number = uint64(c.Uint8())
	case 0x05, 0x12, 0x26, 0x2a: // data2, ref2, strx2, addrx2
		v.number = uint64(c.Uint16())
	case 0x27, 0x2b: // strx3, addrx3
		v.number = uint64(c.Uint16()) | uint64(c.Uint8())<<16
	case 0x06, 0x13, 0x17, 0x1f, formStrp, formRefAddr, formStrx4, formAddrx4, // data4, ref4, sec_offset, line_strp
		0x1c, 0x1d, 0x1f20, 0x1f21: // references to another file
		v.number = uint64(c.Uint32())
	case 0x07, 0x14, 0x20, 0x24: // data8, ref8, ref_sig8, ref_sup8
		v.number = c.Uint64()
	case 0x0d: // sdata
		v.number = uint64(c.Sleb())
	case 0x0f, 0x22, formRefUdata, formStrx, formAddrx, formRnglistx: // udata, loclistx
		v.number = c.Uvarint()
	case 0x1e: // data16
		c.skip(16)
	case 0x0a: // block1
		c.skip(uint64(c.Uint8()))
	case 0x03: // block2
		c.skip(uint64(c.Uint16()))
	case 0x04: // block4
		c.skip(uint64(c.Uint32()))
	case 0x09, 0x18: // block, exprloc
		c.skip(c.Uvarint())
	case formString:
		v.number = u.end - uint64(len(c.Rest))
		text, rest, _ := bytes.Cut(c.Rest, []byte{0})
		c.Rest = rest
		u.addWork(len(text) / 64)
	default:
		c.Rest = nil
	}
	return v
}

// number reads the integer of 4 or 8 bytes at an offset into a section. It returns 0 if the offset is out of
// range.
func (d *debugInfo) number(section []byte, offset, size uint64) uint64 {
	c := d.image.cursor(section)
	c.skip(offset)
	c.wordSize = size
	return c.word()
}
