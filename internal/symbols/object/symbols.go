package object

import (
	"debug/elf"
	"math"
	"slices"
)

// readSymbols indexes the code in mapped, using the symbol tables of all the images: the mapped file itself and
// those that hold what was stripped from it. Each may name functions that the others lack. If no table names a
// local function, DWARF is read too.
func readSymbols(mapped *image, images ...*image) *index {
	var entries []entry
	var tables []stringTable
	for _, kind := range []elf.SectionType{elf.SHT_SYMTAB, elf.SHT_DYNSYM} {
		for _, im := range images {
			if table, ok := im.sectionOfType(kind); ok {
				entries = appendSymbols(entries, im, table, uint8(len(tables)), mapped)
				tables = append(tables, im.namesOf(table))
			}
		}
	}
	if !slices.ContainsFunc(entries, func(e entry) bool { return e.local && e.kind == sized }) {
		for _, im := range images {
			described, names := readDWARFFunctions(im, mapped)
			for _, e := range described {
				e.table = uint8(len(tables))
				entries = append(entries, e)
			}
			tables = append(tables, names)
		}
	}
	return newIndex(entries, tables...)
}

func appendSymbols(entries []entry, im *image, table section, number uint8, mapped *image) []entry {
	var names []byte  // read only if there are labels
	var source uint32 // the local symbols of a source file follow its name
	for raw := range im.records(table.extent, im.symbolSize()) {
		symbol := decodeSymbol(raw)
		if elf.ST_TYPE(symbol.Info) == elf.STT_FILE {
			source = symbol.Name
		}
		kind, size, isCode := im.classify(symbol)
		e, ok := mapped.code(symbol.Value, size)
		if !isCode || !ok {
			continue
		}
		if kind == label && names == nil {
			names = im.readUpTo(im.namesOf(table).extent, maxTableBytes)
		}
		if kind == label && isToolLabel(names, symbol.Name) {
			continue
		}
		if e.name, e.table, e.kind = symbol.Name, number, kind; elf.ST_BIND(symbol.Info) == elf.STB_LOCAL {
			e.source, e.local = source, true
		}
		if len(entries) == maxFunctions {
			break
		}
		entries = append(entries, e)
	}
	return entries
}

// classify returns a symbol's kind and the largest size that its code can have. It reports false if the symbol
// cannot stand for code.
func (im *image) classify(s elf.Sym64) (kind symbolKind, size uint64, ok bool) {
	kind = unsized
	switch elf.ST_TYPE(s.Info) {
	case elf.STT_FUNC, elf.STT_GNU_IFUNC:
	case elf.STT_NOTYPE:
		kind = label
	default:
		return 0, 0, false
	}
	switch {
	case elf.SectionIndex(s.Shndx) == elf.SHN_UNDEF || s.Name == 0:
		return 0, 0, false
	case s.Size > 0:
		return sized, s.Size, true
	case int(s.Shndx) >= len(im.sections):
		return kind, math.MaxUint32, kind == unsized
	}
	home := im.sections[s.Shndx]
	size = home.from(s.Value - home.address).size
	return kind, size, size > 0
}

// isToolLabel reports whether a label is one that tools make for their own use, such as Arm's $x.
func isToolLabel(names []byte, at uint32) bool {
	return uint64(at) >= uint64(len(names)) || names[at] == '$' || names[at] == '.'
}

// namesOf returns the string table of a symbol table.
func (im *image) namesOf(table section) stringTable {
	if uint64(table.link) >= uint64(len(im.sections)) {
		return stringTable{image: im}
	}
	return stringTable{im, im.sections[table.link].extent}
}

func (im *image) symbolSize() uint64 {
	if im.wordSize == 4 {
		return elf.Sym32Size
	}
	return elf.Sym64Size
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
