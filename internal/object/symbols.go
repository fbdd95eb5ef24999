package object

import (
	"debug/elf"
	"slices"
)

// readSymbols indexes the functions in one of im's symbol tables. They describe the code in mapped,
// which is im itself unless that is a debug file.
func readSymbols(im *image, table section, mapped *image) *index {
	if uint64(table.link) >= uint64(len(im.sections)) {
		return new(index)
	}
	symbolSize := elf.Sym64Size
	if im.wordSize == 4 {
		symbolSize = elf.Sym32Size
	}
	var entries []entry
	block := make([]byte, 2048*symbolSize)
	size := min(table.size, maxTableBytes)
	for done := uint64(0); done < size && len(entries) < maxFunctions; done += uint64(len(block)) {
		n := im.readAt(table.offset+done, block[:min(size-done, uint64(len(block)))])
		if n == 0 {
			break
		}
		for raw := range slices.Chunk(block[:n-n%symbolSize], symbolSize) {
			symbol := decodeSymbol(raw)
			if !definesFunction(symbol) {
				continue
			}
			if e, ok := mapped.code(symbol.Value, symbol.Size); ok {
				e.name = symbol.Name
				entries = append(entries, e)
			}
		}
	}
	names := im.sections[table.link].extent
	return newIndex(entries, func(name uint32) string { return im.stringAt(names, uint64(name)) })
}

func decodeSymbol(b []byte) elf.Sym64 {
	if len(b) == elf.Sym32Size {
		return elf.Sym64{
			Name: le.Uint32(b), Value: uint64(le.Uint32(b[4:])), Size: uint64(le.Uint32(b[8:])),
			Info: b[12], Shndx: le.Uint16(b[14:]),
		}
	}
	return elf.Sym64{
		Name: le.Uint32(b), Info: b[4], Shndx: le.Uint16(b[6:]),
		Value: le.Uint64(b[8:]), Size: le.Uint64(b[16:]),
	}
}

func definesFunction(s elf.Sym64) bool {
	kind := elf.ST_TYPE(s.Info)
	return (kind == elf.STT_FUNC || kind == elf.STT_GNU_IFUNC) && elf.SectionIndex(s.Shndx) != elf.SHN_UNDEF
}
