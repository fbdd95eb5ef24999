package object

import (
	"debug/elf"
	"iter"
)

// A relocation is a word that the dynamic linker fills in.
type relocation struct {
	address uint64
	symbol  uint32 // in .dynsym; 0 for none
	addend  uint64
}

// relocations yields the dynamic relocations.
func (im *image) relocations() iter.Seq[relocation] {
	return func(yield func(relocation) bool) {
		for _, name := range []string{".rela.plt", ".rel.plt", ".rela.dyn", ".rel.dyn", ".rela"} {
			s, ok := im.section(name)
			if !ok {
				continue
			}
			words := uint64(2)
			if s.kind == elf.SHT_RELA {
				words = 3
			}
			for raw := range im.records(s.extent, words*im.wordSize) {
				c := im.cursor(raw)
				address, info, addend := c.word(), c.word(), c.word()
				symbol := elf.R_SYM64(info)
				if im.wordSize == 4 {
					symbol = elf.R_SYM32(uint32(info))
				}
				if !yield(relocation{address, symbol, addend}) {
					return
				}
			}
		}
	}
}

// pointerIn returns the link-time address that is stored at the given offset into e, or 0. Some linkers leave the
// address out of the data and state it only in a relocation.
func (im *image) pointerIn(e extent, at uint64) uint64 {
	c := im.cursor(im.read(extent{offset: e.offset + at, size: im.wordSize}, im.wordSize))
	if stored := c.word(); stored != 0 {
		return stored
	}
	for r := range im.relocations() {
		if r.address == e.address+at && r.symbol == 0 {
			return r.addend
		}
	}
	return 0
}
