package object

import (
	"cmp"
	"slices"
	"sort"
	"strings"
)

// An entry is one function in an index. Its name stays in the file until it is asked for.
type entry struct {
	start, size uint32 // in file offsets
	name        uint32 // means something to the index's readName
}

// An index is the functions from one source, in order.
type index struct {
	entries  []entry
	readName func(name uint32) string
}

func newIndex(entries []entry, readName func(uint32) string) *index {
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Compare(uint64(a.start)<<32|uint64(a.size), uint64(b.start)<<32|uint64(b.size))
	})
	return &index{slices.Clone(entries), readName} // without the spare capacity
}

// upTo returns the entries that start at or before offset.
func (x *index) upTo(offset uint64) []entry {
	return x.entries[:sort.Search(len(x.entries), func(i int) bool { return uint64(x.entries[i].start) > offset })]
}

func (x *index) holding(offset uint64) (entry, bool) {
	before := x.upTo(offset)
	if len(before) == 0 {
		return entry{}, false
	}
	last := before[len(before)-1]
	return last, offset-uint64(last.start) < uint64(last.size)
}

// nameAt returns the plainest of the names that begin at start: malloc, not __libc_malloc.
func (x *index) nameAt(start uint32) string {
	const maxAliases = 16
	before := x.upTo(uint64(start))
	best := ""
	for _, e := range before[max(0, len(before)-maxAliases):] {
		if e.start != start {
			continue
		}
		if name := x.readName(e.name); name != "" && (best == "" || plainer(name, best)) {
			best = name
		}
	}
	return best
}

func plainer(a, b string) bool {
	underscores := func(s string) int { return len(s) - len(strings.TrimLeft(s, "_")) }
	return cmp.Or(underscores(a)-underscores(b), len(a)-len(b), strings.Compare(a, b)) < 0
}

func (x *index) footprint() int {
	const entrySize = 12
	if x == nil {
		return 0
	}
	return len(x.entries) * entrySize
}
