package hotspot

import (
	"bytes"
	"errors"

	"phased/internal/symbols/runtimes"
)

// tables are what the VM publishes of its types. "Type::field" gives a field's offset, or a static one's address.
// "Type" gives a size.
type tables map[string]uint64

// readTables takes a function that gives the addresses of the VM's symbols.
func readTables(memory runtimes.Memory, symbol func(string) uint64) (tables, error) {
	const maxEntries, maxStride = 4096, 256
	if runtimes.Read(memory, symbol("gHotSpotVMStructs"), 8) == nil {
		return nil, errors.New("its JVM's memory cannot be read")
	}
	t, p := tables{}, &pages{memory: memory}
	value := func(name string) uint64 { return runtimes.Read(p, symbol("gHotSpotVM"+name), 8).Uint64(0) }
	each := func(kind string, add func(typeName string, field func(string) uint64)) {
		address, stride := value(kind+"s"), min(value(kind+"EntryArrayStride"), maxStride)
		for i := range uint64(maxEntries) {
			entry := runtimes.Read(p, address+i*stride, int(stride))
			field := func(name string) uint64 { return entry.Uint64(int(value(kind + "Entry" + name + "Offset"))) }
			if field("TypeName") == 0 {
				return
			}
			add(cString(p, field("TypeName")), field)
		}
	}
	each("Struct", func(typeName string, field func(string) uint64) {
		place := field("Offset")
		if uint32(field("IsStatic")) != 0 {
			place = field("Address")
		}
		t[typeName+"::"+cString(p, field("FieldName"))] = place
	})
	each("Type", func(typeName string, field func(string) uint64) { t[typeName] = field("Size") })
	return t, nil
}

const pageSize = 4096

// pages are a memory that reads each page once. They are for many small reads of what does not change.
type pages struct {
	memory runtimes.Memory
	read   map[uint64]runtimes.Fields
}

func (p *pages) ReadData(address uint64, buf []byte) bool {
	const maxPages = 1024
	for len(buf) > 0 {
		page, known := p.read[address/pageSize]
		if !known && len(p.read) < maxPages {
			if page = runtimes.Read(p.memory, address&^(pageSize-1), pageSize); p.read == nil {
				p.read = map[uint64]runtimes.Fields{}
			}
			p.read[address/pageSize] = page
		}
		if page == nil {
			return false
		}
		n := copy(buf, page[address%pageSize:])
		address, buf = address+uint64(n), buf[n:]
	}
	return true
}

// cString returns the start of one of the VM's own strings. It is compared, and never shown.
func cString(memory runtimes.Memory, address uint64) string {
	const longest = 64
	text, _, _ := bytes.Cut(runtimes.Read(memory, address, longest), []byte{0})
	return string(text)
}
