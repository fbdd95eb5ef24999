package object

import (
	"bytes"
	"debug/elf"
	"slices"
)

// pltSections hold the stubs through which a file calls functions that are chosen at run time.
var pltSections = []string{".plt", ".plt.sec", ".plt.got", ".iplt"}

func (im *image) inPLT(offset uint64) bool {
	return slices.ContainsFunc(im.sections, func(s section) bool {
		return offset-s.offset < s.size && slices.Contains(pltSections, s.name)
	})
}

// readPLT indexes the stubs, which have no symbols. Each jumps through a slot, and is named for the
// function that the slot's relocation asks for.
func readPLT(im *image, symbols *index) *index {
	const maxPLTBytes = 1 << 20
	stubs := map[uint64]entry{} // by slot
	for _, name := range pltSections {
		s, _ := im.section(name)
		size := uint64(16)
		if s.entrySize == 8 || s.entrySize == 24 {
			size = s.entrySize
		}
		got, _ := im.section(".got.plt")
		address := s.address
		for code := range slices.Chunk(im.readUpTo(s.extent, maxPLTBytes), int(size)) {
			if e, ok := im.code(address, size); ok {
				stubs[slotOf(im.machine, code, address, got.address)] = e
			}
			address += size
		}
	}
	delete(stubs, 0)

	dynamic, _ := im.sectionOfType(elf.SHT_DYNSYM)
	var entries []entry
	for r := range im.relocations() {
		e, ok := stubs[r.address]
		if !ok {
			continue
		}
		delete(stubs, r.address)
		if r.symbol != 0 {
			c := im.cursor(im.read(extent{offset: dynamic.offset + uint64(r.symbol)*im.symbolSize(), size: 4}, 4))
			e.name, e.table = c.Uint32(), uint8(len(symbols.tables))
			entries = append(entries, e)
		} else if resolver, ok := im.code(r.addend, 0); ok { // An IFUNC's relocation gives its resolver instead of a symbol.
			if ifunc, symbol := symbols.symbolAt(resolver.start); symbol != "" {
				e.name, e.table = ifunc.name, ifunc.table
				entries = append(entries, e)
			}
		}
	}
	x := newIndex(entries, append(slices.Clone(symbols.tables), im.namesOf(dynamic))...)
	x.suffix = "@plt"
	return x
}

// slotOf returns the address of the slot through which a stub jumps, or 0.
func slotOf(machine elf.Machine, code []byte, address, got uint64) uint64 {
	if machine == elf.EM_AARCH64 {
		for ; len(code) >= 8; code, address = code[4:], address+4 {
			// adrp x16, page; ldr x17, [x16, offset]
			if adrp, ldr := le.Uint32(code), le.Uint32(code[4:]); adrp&0x9f00001f == 0x90000010 && ldr&0xffc003ff == 0xf9400211 {
				pages := int64(int32(adrp<<8)>>13)<<2 | int64(adrp>>29&3)
				return address&^0xfff + uint64(pages<<12) + uint64(ldr>>10&0xfff)*8
			}
		}
		return 0
	}
	operand := func(opcode ...byte) (value, next uint64, ok bool) {
		_, rest, _ := bytes.Cut(code, opcode)
		if len(rest) < 4 {
			return 0, 0, false
		}
		return uint64(int32(le.Uint32(rest))), address + uint64(len(code)-len(rest)+4), true
	}
	if offset, _, ok := operand(0xff, 0xa3); ok && machine == elf.EM_386 { // jmp *offset(%ebx)
		return got + offset
	}
	switch value, next, _ := operand(0xff, 0x25); machine { // jmp *value
	case elf.EM_X86_64:
		return next + value
	case elf.EM_386:
		return uint64(uint32(value))
	default:
		return 0
	}
}
