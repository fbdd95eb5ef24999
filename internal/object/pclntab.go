package object

// The first word of the table, in the releases whose layout is read here.
const (
	go118Magic = 0xfffffff0
	go120Magic = 0xfffffff1
)

// readGoFunctions indexes the Go runtime's own table of functions, which survives stripping. Unlike
// debug/gosym it leaves the bulk of the table, the names and lines, on disk.
func readGoFunctions(im *image) *index {
	table, ok := im.section(".gopclntab")
	if !ok {
		table, _ = im.section(".data.rel.ro.gopclntab")
	}
	c := im.cursor(im.read(extent{offset: table.offset, size: min(table.size, 72)}, 72)) // runtime.pcHeader
	if magic := c.Uint32(); magic != go118Magic && magic != go120Magic {
		return new(index)
	}
	c.skip(4)
	count := min(c.word(), maxFunctions)
	c.skip(im.wordSize)
	text, namesAt := c.word(), c.word()
	c.skip(3 * im.wordSize)
	functionsAt := table.offset + c.word()
	if text == 0 {
		text = goTextStart(im)
	}

	// Pairs of a function's start and the place of its record; a last start ends the last function.
	var entries []entry
	c = im.cursor(im.read(extent{offset: functionsAt, size: 8*count + 4}, maxTableBytes))
	for start := c.Uint32(); len(c.Rest) > 0; {
		record, end := c.Uint32(), c.Uint32()
		if e, ok := im.code(text+uint64(start), uint64(end-start)); ok {
			e.name = record
			entries = append(entries, e)
		}
		start = end
	}
	names := extent{offset: table.offset + namesAt, size: table.size - namesAt}
	return newIndex(entries, func(record uint32) string {
		c := im.cursor(im.read(extent{offset: functionsAt + uint64(record), size: 8}, 8)) // runtime._func
		c.skip(4)
		return im.stringAt(names, uint64(c.Uint32()))
	})
}

// goTextStart finds where Go's code begins when the table does not say, as from Go 1.26. With cgo
// that is not the start of the text section.
func goTextStart(im *image) uint64 {
	const textField = 22 // of runtime.moduledata, in words
	if module, ok := im.section(".go.module"); ok {
		size := im.wordSize
		c := im.cursor(im.read(extent{offset: module.offset + textField*size, size: size}, size))
		if text := c.word(); text != 0 {
			return text
		}
	}
	text, _ := im.section(".text")
	return text.address
}
