package object

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"io"
	"iter"
	"math"
	"slices"

	"phased/internal/field"
)

// Limits on the headers.
const (
	maxSegments     = 128
	maxSections     = 4096
	maxNoteBytes    = 64 << 10
	maxSectionNames = 1 << 20
	maxBuildID      = 64
)

var le = binary.LittleEndian

// An image is a file and its parsed ELF headers. If the file has no such headers, only data is set.
type image struct {
	data     *io.SectionReader
	inMemory bool
	machine  elf.Machine
	wordSize uint64
	buildID  string
	segments []segment
	sections []section
}

// An extent is a part of the file, and the address at which the linker placed it.
type extent struct{ offset, size, address uint64 }

// from returns e without its first at bytes.
func (e extent) from(at uint64) extent {
	return extent{e.offset + at, e.size - min(at, e.size), e.address + at}
}

type segment struct {
	extent
	kind                  elf.ProgType
	executable            bool
	memorySize, alignment uint64
}

type section struct {
	extent
	kind      elf.SectionType
	flags     elf.SectionFlag
	name      string
	link      uint32
	entrySize uint64
}

func imageOf(data []byte) *image {
	im := readImage(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
	im.inMemory = true
	return im
}

func readImage(data *io.SectionReader) *image {
	im := &image{data: data}
	header := im.read(extent{size: 64}, 64)
	if !bytes.HasPrefix(header, []byte(elf.ELFMAG)) || elf.Data(header[elf.EI_DATA]) != elf.ELFDATA2LSB {
		return im
	}
	im.wordSize = 4
	if elf.Class(header[elf.EI_CLASS]) == elf.ELFCLASS64 {
		im.wordSize = 8
	}
	c := im.cursor(header)
	c.skip(elf.EI_NIDENT + 2)
	im.machine = elf.Machine(c.Uint16())
	c.skip(4 + im.wordSize) // e_version, e_entry
	segmentsAt, sectionsAt := c.word(), c.word()
	c.skip(4 + 2) // e_flags, e_ehsize
	segmentSize, segments := c.Uint16(), c.Uint16()
	sectionSize, sections, namesSection := c.Uint16(), c.Uint16(), c.Uint16()

	im.readSegments(im.headers(segmentsAt, segmentSize, min(segments, maxSegments)))
	im.readSections(im.headers(sectionsAt, sectionSize, min(sections, maxSections)), int(namesSection))
	im.buildID = im.findBuildID()
	return im
}

// headers returns a cursor for each entry of a table of headers.
func (im *image) headers(offset uint64, size, count uint16) []cursor {
	const largestHeader = 64
	table := im.read(extent{offset: offset, size: uint64(size) * uint64(count)}, largestHeader*uint64(count))
	var entries []cursor
	for ; len(table) > 0; table = table[size:] {
		entries = append(entries, im.cursor(table[:size]))
	}
	return entries
}

func (im *image) readSegments(headers []cursor) {
	for _, c := range headers {
		s := segment{kind: elf.ProgType(c.Uint32())}
		var flags uint32
		if im.wordSize == 8 {
			flags = c.Uint32()
		}
		s.offset, s.address = c.word(), c.word()
		c.skip(im.wordSize) // p_paddr
		s.size = c.word()
		if s.memorySize = c.word(); im.wordSize == 4 {
			flags = c.Uint32()
		}
		s.alignment = c.word()
		s.executable = s.kind == elf.PT_LOAD && elf.ProgFlag(flags)&elf.PF_X != 0
		im.segments = append(im.segments, s)
	}
}

func (im *image) readSections(headers []cursor, namesSection int) {
	im.sections = make([]section, len(headers))
	nameAt := make([]uint32, len(headers))
	for i, c := range headers {
		s := &im.sections[i]
		nameAt[i], s.kind = c.Uint32(), elf.SectionType(c.Uint32())
		s.flags = elf.SectionFlag(c.word())
		s.address, s.offset, s.size, s.link = c.word(), c.word(), c.word(), c.Uint32()
		c.skip(4 + im.wordSize) // sh_info, sh_addralign
		s.entrySize = c.word()
	}
	if namesSection >= len(headers) {
		return
	}
	const longestName = 32 // no section that this package looks for has a longer name
	names := im.read(im.sections[namesSection].extent, maxSectionNames)
	for i, at := range nameAt {
		im.sections[i].name = string(cStringAt(names, uint64(at), longestName))
	}
}

func (im *image) findBuildID() string {
	for _, s := range im.segments {
		if s.kind != elf.PT_NOTE {
			continue
		}
		if id := im.buildIDIn(s.extent); id != "" {
			return id
		}
	}
	// Go's linker leaves the note out of the note segment.
	s, _ := im.section(".note.gnu.build-id")
	return im.buildIDIn(s.extent)
}

func (im *image) buildIDIn(notes extent) string {
	const gnuBuildID = 3
	for c := im.cursor(im.read(notes, maxNoteBytes)); len(c.Rest) > 0; {
		nameSize, size, kind := uint64(c.Uint32()), uint64(c.Uint32()), c.Uint32()
		name := c.Take(nameSize)
		c.skip(-nameSize & 3)
		id := c.Take(size)
		c.skip(-size & 3)
		if kind == gnuBuildID && string(name) == "GNU\x00" && size <= maxBuildID {
			return hex.EncodeToString(id)
		}
	}
	return ""
}

func (im *image) section(name string) (section, bool) {
	for _, s := range im.sections {
		if s.name == name && s.kind != elf.SHT_NOBITS {
			return s, true
		}
	}
	return section{}, false
}

func (im *image) sectionOfType(kind elf.SectionType) (section, bool) {
	for _, s := range im.sections {
		if s.kind == kind {
			return s, true
		}
	}
	return section{}, false
}

// code converts a range of link-time addresses to file offsets. It reports false unless the range starts in an
// executable segment.
func (im *image) code(address, size uint64) (entry, bool) {
	for i := range im.segments {
		s := &im.segments[i]
		if into := address - s.address; s.executable && into < s.size {
			start, size := s.offset+into, min(size, s.size-into)
			return entry{start: uint32(start), size: uint32(size)}, start|size <= math.MaxUint32
		}
	}
	return entry{}, false
}

// readAt fills as much of buf as it can, and treats a read error as the end of the file.
func (im *image) readAt(offset uint64, buf []byte) int {
	n, _ := im.data.ReadAt(buf, int64(offset))
	return n
}

// read returns the bytes of e, or nil if there are more than limit or they are not all there.
func (im *image) read(e extent, limit uint64) []byte {
	if e.size > min(limit, uint64(im.data.Size())) {
		return nil
	}
	buf := make([]byte, e.size)
	if im.readAt(e.offset, buf) < len(buf) {
		return nil
	}
	return buf
}

// readUpTo returns at most limit bytes from the start of e, and fewer if the file ends. It never returns nil.
func (im *image) readUpTo(e extent, limit uint64) []byte {
	buf := make([]byte, min(e.size, limit, uint64(im.data.Size())))
	return buf[:im.readAt(e.offset, buf)]
}

// records yields the records of a table, which it reads in blocks.
func (im *image) records(table extent, size uint64) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		block := make([]byte, 2048*size)
		for table.size = min(table.size, maxTableBytes); table.size > 0; table = table.from(uint64(len(block))) {
			n := im.readAt(table.offset, block[:min(table.size, uint64(len(block)))])
			if n == 0 {
				return
			}
			for record := range slices.Chunk(block[:n-n%int(size)], int(size)) {
				if !yield(record) {
					return
				}
			}
		}
	}
}

// stringAt returns the string at an offset into table, cut to the length of the longest symbol.
func (im *image) stringAt(table extent, at uint64) string {
	if at >= table.size {
		return ""
	}
	buf := make([]byte, min(table.size-at, maxMangledName))
	return string(cStringAt(buf[:im.readAt(table.offset+at, buf)], 0, len(buf)))
}

// cStringAt returns at most limit bytes of the NUL-terminated string at an offset into table.
func cStringAt(table []byte, at uint64, limit int) []byte {
	text := table[min(at, uint64(len(table))):]
	text, _, _ = bytes.Cut(text[:min(len(text), limit)], []byte{0})
	return text
}

// A cursor reads the fields of one image, some of which are as wide as its addresses.
type cursor struct {
	field.Cursor
	wordSize uint64
}

func (im *image) cursor(data []byte) cursor { return cursor{field.Cursor{Rest: data}, im.wordSize} }

func (c *cursor) skip(n uint64) { c.Take(n) }

func (c *cursor) word() uint64 {
	if c.wordSize == 4 {
		return uint64(c.Uint32())
	}
	return c.Uint64()
}
