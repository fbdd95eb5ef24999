package object

import "debug/elf"

// An Export is a symbol that a file offers to the dynamic linker.
type Export struct{ Address, Size uint64 } // the address is the linker's

// Export finds a symbol, of code or of data, through the file's hash table. That takes a few small reads.
func (f *File) Export(name string) (Export, bool) {
	if f.Gone() {
		return Export{}, false
	}
	found, known := f.exports[name]
	if !known {
		if found = f.image.export(name); f.exports == nil {
			f.exports = map[string]Export{}
		}
		f.exports[name] = found
	}
	return found, found.Address != 0
}

// LinkedAddress returns the address that the linker gave to the page of code at a file offset.
func (f *File) LinkedAddress(offset uint64) (uint64, bool) {
	for _, s := range f.image.segments {
		if s.executable && offset < s.offset+s.size {
			return s.address - s.offset + offset, true
		}
	}
	return 0, false
}

func (im *image) export(name string) Export {
	const symbolSize, longestChain = 24, 256
	table, ok := im.sectionOfType(elf.SHT_GNU_HASH)
	if !ok || im.wordSize != 8 || int(table.link) >= len(im.sections) || int(im.sections[table.link].link) >= len(im.sections) {
		return Export{}
	}
	symbols := im.sections[table.link]
	hash := uint32(5381)
	for _, c := range []byte(name) {
		hash = hash*33 + uint32(c)
	}
	read := func(e extent, at, size uint64) cursor { return im.cursor(im.readUpTo(e.from(at), size)) }
	header := read(table.extent, 0, 16)
	buckets, firstHashed, bloomWords := uint64(header.Uint32()), uint64(header.Uint32()), uint64(header.Uint32())
	bucketsAt := 16 + 8*bloomWords
	bucket := read(table.extent, bucketsAt+4*(uint64(hash)%max(1, buckets)), 4)
	index := uint64(bucket.Uint32())
	if index < firstHashed {
		return Export{}
	}
	for chain := read(table.extent, bucketsAt+4*(buckets+index-firstHashed), 4*longestChain); len(chain.Rest) >= 4; index++ {
		link := chain.Uint32()
		if link|1 == hash|1 {
			symbol := read(symbols.extent, index*symbolSize, symbolSize)
			nameAt := symbol.Uint32()
			symbol.skip(2) // st_info, st_other
			if symbol.Uint16() != uint16(elf.SHN_UNDEF) && im.stringAt(im.sections[symbols.link].extent, uint64(nameAt)) == name {
				return Export{symbol.Uint64(), symbol.Uint64()}
			}
		}
		if link&1 != 0 {
			break
		}
	}
	return Export{}
}
