package object

import (
	"bytes"
	"slices"
)

// The table begins with one of these numbers, named for the Go release that changed its layout.
const (
	go12Magic  = 0xfffffffb
	go116Magic = 0xfffffffa
	go118Magic = 0xfffffff0
	go120Magic = 0xfffffff1
)

// A goTable is the Go runtime's own table of functions, which survives stripping.
// An entry's source is the offset of its record.
type goTable struct {
	*index
	extent
	magic     uint32
	count     uint64
	text      uint64 // the address to which functions' starts are relative
	fieldSize uint64 // the size of each field in the list of functions

	// These are offsets into the table.
	namesAt, valuesAt, functionsAt, recordsAt uint64

	unwinding goUnwinding
}

// readGoFunctions indexes Go's table. Unlike debug/gosym it keeps neither names nor lines in memory.
func readGoFunctions(im *image) *goTable {
	t, ok := findGoTable(im)
	if !ok {
		return &goTable{index: new(index)}
	}
	records := im.readUpTo(t.from(t.recordsAt), maxTableBytes)

	// The list holds a pair for each function: its start and the offset of its record. One more start marks the
	// end of the last function.
	var entries []entry
	c := im.cursor(im.readUpTo(t.from(t.functionsAt), (2*t.count+1)*t.fieldSize))
	c.wordSize = t.fieldSize
	for start := c.word(); len(c.Rest) > 0; {
		record := im.cursor(records)
		at := c.word()
		record.skip(at + t.fieldSize) // runtime._func begins with the start, and then has the name
		end := c.word()
		if e, ok := im.code(t.text+start, end-start); ok {
			e.name, e.source = record.Uint32(), uint32(at)
			entries = append(entries, e)
		}
		start = end
	}
	t.index = newIndex(entries, stringTable{im, t.from(t.namesAt)})
	return &t
}

func findGoTable(im *image) (goTable, bool) {
	for _, name := range []string{".gopclntab", ".data.rel.ro.gopclntab"} {
		if s, ok := im.section(name); ok {
			return readGoHeader(im, s.extent)
		}
	}
	// Before Go 1.26, an external linker merges the table of position-independent code with other data.
	if !slices.ContainsFunc(im.sections, func(s section) bool { return s.name == ".go.buildinfo" || s.name == ".note.go.buildid" }) {
		return goTable{}, false
	}
	const maxTries = 16
	merged, _ := im.section(".data.rel.ro")
	data := im.readUpTo(merged.extent, maxTableBytes)
	for at, tries := 0, 0; at+8 <= len(data) && tries < maxTries; at += 4 {
		if bytes.HasPrefix(data[at+1:], []byte("\xff\xff\xff\x00\x00")) && data[at] >= 0xf0 && data[at+6] != 0 && uint64(data[at+7]) == im.wordSize {
			if t, ok := readGoHeader(im, merged.from(uint64(at))); ok {
				return t, true
			}
			tries++
		}
	}
	return goTable{}, false
}

// readGoHeader reads a runtime.pcHeader.
func readGoHeader(im *image, table extent) (t goTable, ok bool) {
	c := im.cursor(im.readUpTo(table, 72))
	magic := c.Uint32()
	c.skip(4)
	t = goTable{extent: table, magic: magic, count: min(c.word(), maxFunctions), fieldSize: im.wordSize}
	switch magic {
	case go12Magic:
		t.functionsAt = 8 + im.wordSize
		return t, true
	case go116Magic:
		c.skip(im.wordSize)
	case go118Magic, go120Magic:
		c.skip(2 * im.wordSize)
		if t.text, t.fieldSize = goTextStart(im, table), 4; t.text == 0 {
			return t, false
		}
	default:
		return t, false
	}
	t.namesAt = c.word()
	c.skip(2 * im.wordSize)
	t.valuesAt = c.word()
	t.functionsAt = c.word()
	t.recordsAt = t.functionsAt
	return t, t.namesAt < t.functionsAt && t.functionsAt < table.size
}

// goTextStart returns the address at which Go's code begins, or 0 if it is unknown. With cgo, the text section
// begins earlier, so guessing would give every function the wrong name.
func goTextStart(im *image, table extent) uint64 {
	const (
		inHeader = 2  // words after the first eight bytes of runtime.pcHeader, until Go 1.25
		inModule = 22 // words into runtime.moduledata
	)
	if module, ok := im.section(".go.module"); ok {
		return im.pointerIn(module.extent, inModule*im.wordSize)
	}
	return im.pointerIn(table, 8+inHeader*im.wordSize)
}
