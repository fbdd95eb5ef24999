package object

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"path"
	"slices"
	"sort"
	"strings"
)

// An entry is one function in an index. Its name stays in the file until it is asked for.
type entry struct {
	start, size  uint32 // in file offsets
	name, source uint32 // offsets into the string table; source names the source file, and is 0 if unknown
	table        uint8  // which of the index's string tables
	kind         symbolKind
	local        bool
}

// A symbolKind is how much a symbol says about its code. Among symbols with the same start, the lowest kind wins.
type symbolKind uint8

const (
	sized   symbolKind = iota
	unsized            // a function that states no size; its entry reaches to the end of its section
	label              // like unsized, but the symbol has no type either
)

func (e entry) end() uint64 { return uint64(e.start) + uint64(e.size) }

// A stringTable is a part of an image that holds names.
type stringTable struct {
	image *image
	extent
}

func (t stringTable) at(offset uint32) string { return t.image.stringAt(t.extent, uint64(offset)) }

// An index lists the functions from one kind of table, such as the symbols or .eh_frame, sorted by start.
type index struct {
	entries []entry // entries with the same start are aliases
	tables  []stringTable
	suffix  string // appended to every name
	unique  disambiguator
}

func newIndex(entries []entry, tables ...stringTable) *index {
	order := make([]uint64, len(entries)) // plain numbers sort several times faster than entries
	for i, e := range entries {
		order[i] = uint64(e.start)<<32 | uint64(i)
	}
	slices.Sort(order)
	kept, first := make([]entry, 0, len(entries)), 0 // kept[first:] all have the latest start
	for _, key := range order {
		e := entries[uint32(key)]
		switch {
		case len(kept) == 0 || kept[first].start != e.start:
			first = len(kept)
		case precedence(e, kept[first]) < 0:
			kept = kept[:first]
		case precedence(e, kept[first]) > 0:
			continue
		}
		kept = append(kept, e)
	}
	return &index{entries: slices.Clone(kept), tables: tables} // without the spare capacity
}

// precedence orders entries that have the same start. The index keeps only those that tie for first place.
func precedence(a, b entry) int {
	return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(b.size, a.size), cmp.Compare(a.table, b.table))
}

// split returns the entries that start at or before offset, and the rest.
func (x *index) split(offset uint64) (before, after []entry) {
	i := sort.Search(len(x.entries), func(i int) bool { return uint64(x.entries[i].start) > offset })
	return x.entries[:i], x.entries[i:]
}

// holding returns the innermost function whose stated size covers the offset.
func (x *index) holding(offset uint64) (entry, bool) {
	const maxNested = 256 // symbols inside one function
	before, _ := x.split(offset)
	for _, e := range slices.Backward(before[max(0, len(before)-maxNested):]) {
		if e.kind == sized && offset < e.end() {
			return e, true
		}
	}
	return entry{}, false
}

// around returns the last entry that starts at or before offset, and where the next one starts.
func (x *index) around(offset uint64) (last entry, next uint64) {
	before, after := x.split(offset)
	if next = 1 << 32; len(after) > 0 {
		next = uint64(after[0].start)
	}
	if len(before) > 0 {
		last = before[len(before)-1]
	}
	return last, next
}

// symbolAt returns the plainest of the symbols that begin at start: malloc, not __libc_malloc.
func (x *index) symbolAt(start uint32) (best entry, symbol string) {
	const maxAliases = 16
	before, _ := x.split(uint64(start))
	for _, e := range before[max(0, len(before)-maxAliases):] {
		if e.start != start {
			continue
		}
		if name := x.tables[e.table].at(e.name); name != "" && (symbol == "" || plainer(name, symbol)) {
			best, symbol = e, name
		}
	}
	return best, symbol
}

// nameAt returns the name of the function that begins at start. The name is unique within the index.
func (x *index) nameAt(start uint32) string {
	e, symbol := x.symbolAt(start)
	if symbol == "" {
		return ""
	}
	name := readable(symbol)
	if len(name) == MaxName { // hundreds of a template's instances may be cut to the same text
		return name + tag(fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(symbol+path.Base(x.tables[e.table].at(e.source)))))) + x.suffix
	}
	return name + x.qualifier(start, symbol, name) + x.suffix
}

func plainer(a, b string) bool {
	underscores := func(s string) int { return len(s) - len(strings.TrimLeft(s, "_")) }
	return cmp.Or(underscores(a)-underscores(b), len(a)-len(b), strings.Compare(a, b)) < 0
}

func (x *index) footprint() int {
	const entrySize = 20
	if x == nil {
		return 0
	}
	size := len(x.entries)*entrySize + x.unique.footprint()
	for _, table := range x.tables {
		if table.image.inMemory {
			size += int(table.image.data.Size())
		}
	}
	return size
}
