package object

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"math"
	"path"
	"slices"
	"strings"
)

// maxFamily bounds the symbols that are demangled in order to name one.
const maxFamily = 1 << 14

// twins tells apart the functions of an index that have one name, such as overloads. To demangle
// every symbol would take seconds, so only the family of a wanted one is: those with its stem.
type twins struct {
	stems      []uint64          // each entry's stem in the upper half and its start in the lower, in order
	compared   map[uint32]bool   // by stem; false for a family that is too large
	qualifiers map[uint32]string // by start
}

// A twin is a function, and what may tell it from others of its name, the most telling first.
type twin struct {
	start  uint32
	traits []string
}

// qualifier returns what must follow the name of the symbol at start to make it unique.
func (x *index) qualifier(start uint32, symbol string) string {
	t := &x.twins
	if t.stems == nil {
		*t = twins{x.hashStems(), map[uint32]bool{}, map[uint32]string{}}
	}
	stem := hashStem([]byte(symbol))
	compared, tried := t.compared[stem]
	if !tried {
		compared = x.compareFamily(stem)
		t.compared[stem] = compared
	}
	if !compared {
		return tag(fmt.Sprintf("%#x", start))
	}
	return t.qualifiers[start]
}

func (x *index) hashStems() []uint64 {
	stems := make([]uint64, 0, len(x.entries))
	for number, table := range x.tables {
		if !slices.ContainsFunc(x.entries, func(e entry) bool { return int(e.table) == number }) {
			continue
		}
		names := table.image.readUpTo(table.extent, maxTableBytes)
		for _, e := range x.entries {
			if at := uint64(e.name); int(e.table) == number && at < uint64(len(names)) {
				symbol, _, _ := bytes.Cut(names[at:min(at+maxMangledName, uint64(len(names)))], []byte{0})
				stems = append(stems, uint64(hashStem(symbol))<<32|uint64(e.start))
			}
		}
	}
	slices.Sort(stems)
	return slices.Compact(stems)
}

func hashStem(symbol []byte) uint32 { return crc32.ChecksumIEEE(stem(symbol)) }

// compareFamily works out the qualifiers of the functions that have a stem, unless they are too many.
func (x *index) compareFamily(stem uint32) bool {
	first, _ := slices.BinarySearch(x.twins.stems, uint64(stem)<<32)
	end, _ := slices.BinarySearch(x.twins.stems, uint64(stem)<<32|math.MaxUint32)
	family := x.twins.stems[first:end]
	if len(family) == 1 || len(family) > maxFamily {
		return len(family) == 1
	}
	byName := map[string][]uint32{}
	for _, key := range family {
		start := uint32(key)
		if _, symbol := x.symbolAt(start); hashStem([]byte(symbol)) == stem { // or else it goes by an alias
			name := readable(symbol)
			byName[name] = append(byName[name], start)
		}
	}
	for name, starts := range byName {
		if len(starts) > 1 {
			x.twins.qualify(x.describe(name, starts), 0)
		}
	}
	return true
}

func (x *index) describe(name string, starts []uint32) (all []twin) {
	for _, start := range starts {
		e, symbol := x.symbolAt(start)
		clone, cold := cloneSuffix(symbol)
		source := ""
		if e.source != 0 {
			source = path.Base(x.tables[e.table].at(e.source))
		}
		all = append(all, twin{start, []string{parameters(symbol, name), tag(clone), tag(cold), tag(source)}})
	}
	return all
}

// qualify gives functions that agree in the traits before the given one those in which they differ.
// If that leaves several alike, they are numbered, which unlike an address outlasts most rebuilds.
func (t *twins) qualify(alike []twin, trait int) {
	if trait == len(alike[0].traits) {
		for i, f := range alike[1:] {
			t.qualifiers[f.start] += tag(fmt.Sprintf("#%d", i+2))
		}
		return
	}
	groups := map[string][]twin{}
	for _, f := range alike {
		groups[f.traits[trait]] = append(groups[f.traits[trait]], f)
	}
	for text, group := range groups {
		if len(groups) > 1 {
			for _, f := range group {
				t.qualifiers[f.start] += text
			}
		}
		t.qualify(group, trait+1)
	}
}

func tag(text string) string {
	const longest = 64
	if text == "" {
		return ""
	}
	return " [" + strings.Clone(text[:min(len(text), longest)]) + "]"
}

func (t *twins) footprint() int {
	const perStem, perFamily, perQualifier = 8, 16, 96
	return len(t.stems)*perStem + len(t.compared)*perFamily + len(t.qualifiers)*perQualifier
}
