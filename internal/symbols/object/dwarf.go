package object

import (
	"debug/dwarf"
	"iter"
)

// readDWARFFunctions returns the functions that the DWARF in im describes, and their names. It is for files that
// have lost their symbols but kept their debugging information.
func readDWARFFunctions(im, mapped *image) (entries []entry, table stringTable) {
	const maxNameBytes = 32 << 20
	d := readDWARF(im)
	var names []byte
	for _, u := range d.units {
		for c := u.cursorAt(u.root); len(c.Rest) > 0 && d.addWork(1); {
			function := u.readEntry(&c)
			if function.tag != dwarf.TagSubprogram {
				continue
			}
			suffix := "\x00"
			for start, end := range u.ranges(&function) {
				if e, ok := mapped.code(start, end-start); ok && 0 < start && start < end && len(entries) < maxFunctions && len(names) < maxNameBytes {
					if name := d.nameOf(u, function); len(name) > 0 {
						e.name = uint32(len(names))
						entries, names = append(entries, e), append(append(names, name...), suffix...)
					}
				}
				suffix = ".cold\x00" // Compilers name a function's further ranges this way.
			}
		}
	}
	return entries, stringTable{imageOf(names), extent{size: uint64(len(names))}}
}

// nameOf returns a function's mangled name, or else its plain name. It follows references to the function's
// declaration, which may hold either.
func (d *debugInfo) nameOf(u *unit, e debugEntry) (name []byte) {
	const maxReferences = 4
	for range maxReferences {
		if e.linkageName.form != 0 {
			return u.text(e.linkageName)
		}
		if e.name.form != 0 {
			name = u.text(e.name)
		}
		at := e.origin.number
		switch {
		case e.origin.form == formRefAddr:
			u = d.unitAt(at)
		case formRef1 <= e.origin.form && e.origin.form <= formRefUdata:
			at += u.start
		default:
			return name
		}
		c := u.cursorAt(at)
		e = u.readEntry(&c)
	}
	return name
}

func (u *unit) text(v value) []byte {
	section := u.strings
	switch {
	case v.form == formString:
		section = u.info
	case v.form == formStrx, formStrx1 <= v.form && v.form <= formStrx4:
		v.number = u.number(u.stringOffsets, u.top.stringsBase.number+4*v.number, 4)
	case v.form != formStrp:
		return nil
	}
	return cStringAt(section, v.number, maxMangledName)
}

// address returns the address that v holds, and reports whether v has the form of an address.
func (u *unit) address(v value) (uint64, bool) {
	if v.form == formAddrx || formAddrx1 <= v.form && v.form <= formAddrx4 {
		return u.indexedAddress(v.number), true
	}
	return v.number, v.form == formAddr
}

func (u *unit) indexedAddress(index uint64) uint64 {
	return u.number(u.addresses, u.top.addressesBase.number+index*u.image.wordSize, u.image.wordSize)
}

// ranges yields the start and the end of each part of a function.
func (u *unit) ranges(e *debugEntry) iter.Seq2[uint64, uint64] {
	return func(yield func(start, end uint64) bool) {
		if start, ok := u.address(e.low); ok {
			end, absolute := u.address(e.high)
			if !absolute {
				end += start
			}
			yield(start, end)
			return
		}
		if e.ranges.form == 0 {
			return
		}
		list, at, next := u.image.cursor(u.rangeLists), e.ranges.number, u.nextRange
		if u.version < 5 {
			list, next = u.image.cursor(u.oldRanges), nextOldRange
		} else if e.ranges.form == formRnglistx {
			at = u.top.rangesBase.number + u.number(u.rangeLists, u.top.rangesBase.number+4*at, 4)
		}
		list.skip(at)
		for base, _ := u.address(u.top.low); len(list.Rest) > 0 && u.addWork(1); {
			if start, end := next(&list, &base); start < end && !yield(start, end) {
				return
			}
		}
	}
}

// nextRange reads one item (DW_RLE_*) of a list in .debug_rnglists. It returns an empty range for an item that
// sets the base or ends the list.
func (u *unit) nextRange(c *cursor, base *uint64) (start, end uint64) {
	switch c.Uint8() {
	case 1: // base_addressx
		*base = u.indexedAddress(c.Uvarint())
	case 2: // startx_endx
		return u.indexedAddress(c.Uvarint()), u.indexedAddress(c.Uvarint())
	case 3: // startx_length
		start = u.indexedAddress(c.Uvarint())
		return start, start + c.Uvarint()
	case 4: // offset_pair
		return *base + c.Uvarint(), *base + c.Uvarint()
	case 5: // base_address
		*base = c.word()
	case 6: // start_end
		return c.word(), c.word()
	case 7: // start_length
		start = c.word()
		return start, start + c.Uvarint()
	default:
		c.Rest = nil
	}
	return 0, 0
}

// nextOldRange is like nextRange, but for .debug_ranges, which DWARF used before version 5.
func nextOldRange(c *cursor, base *uint64) (start, end uint64) {
	switch start, end = c.word(), c.word(); {
	case start == 0 && end == 0:
		c.Rest = nil
	case start == ^uint64(0)>>(64-8*c.wordSize):
		*base = end
	default:
		return *base + start, *base + end
	}
	return 0, 0
}
