package object

import (
	"fmt"
	"hash/crc32"
	"math"
	"path"
	"slices"
	"strings"
)

// maxSameStem bounds how many symbols are demangled in order to name one function.
const maxSameStem = 1 << 14

// A disambiguator makes names unique where several functions of an index share one, as overloads do. Demangling
// every symbol would take seconds, so it compares only the symbols that have the same [stem] as the wanted one.
type disambiguator struct {
	stems      []uint64          // sorted; each has the hash of an entry's stem in the upper half and its start in the lower
	compared   map[uint32]bool   // by stem; false if too many symbols have the stem
	qualifiers map[uint32]string // by start
}

// A homonym is a function that shares its name with others. Its traits may tell it from them, and the most useful
// trait comes first.
type homonym struct {
	start  uint32
	traits []string
}

// qualifier returns what must follow the name of the symbol at start to make it unique.
func (x *index) qualifier(start uint32, symbol string) string {
	d := &x.unique
	if d.stems == nil {
		*d = disambiguator{x.hashStems(), map[uint32]bool{}, map[uint32]string{}}
	}
	stem := hashStem([]byte(symbol))
	compared, tried := d.compared[stem]
	if !tried {
		compared = x.compareStem(stem)
		d.compared[stem] = compared
	}
	if !compared {
		return tag(fmt.Sprintf("%#x", start))
	}
	return d.qualifiers[start]
}

func (x *index) hashStems() []uint64 {
	stems := make([]uint64, 0, len(x.entries))
	for number, table := range x.tables {
		if !slices.ContainsFunc(x.entries, func(e entry) bool { return int(e.table) == number }) {
			continue
		}
		names := table.image.readUpTo(table.extent, maxTableBytes)
		for _, e := range x.entries {
			if int(e.table) == number && uint64(e.name) < uint64(len(names)) {
				symbol := cStringAt(names, uint64(e.name), maxMangledName)
				stems = append(stems, uint64(hashStem(symbol))<<32|uint64(e.start))
			}
		}
	}
	slices.Sort(stems)
	return slices.Compact(stems)
}

func hashStem(symbol []byte) uint32 { return crc32.ChecksumIEEE(stem(symbol)) }

// compareStem works out the qualifiers of the functions that have a stem. It reports false if there are too many.
func (x *index) compareStem(stem uint32) bool {
	first, _ := slices.BinarySearch(x.unique.stems, uint64(stem)<<32)
	end, _ := slices.BinarySearch(x.unique.stems, uint64(stem)<<32|math.MaxUint32)
	sameStem := x.unique.stems[first:end]
	if len(sameStem) == 1 || len(sameStem) > maxSameStem {
		return len(sameStem) == 1
	}
	byName := map[string][]uint32{}
	for _, key := range sameStem {
		start := uint32(key)
		if _, symbol := x.symbolAt(start); hashStem([]byte(symbol)) == stem { // Otherwise the function is named after an alias with another stem.
			name := readable(symbol)
			byName[name] = append(byName[name], start)
		}
	}
	for name, starts := range byName {
		if len(starts) > 1 {
			x.unique.qualify(x.describe(name, starts), 0)
		}
	}
	return true
}

func (x *index) describe(name string, starts []uint32) (all []homonym) {
	for _, start := range starts {
		e, symbol := x.symbolAt(start)
		clone, cold := cloneSuffix(symbol)
		source := ""
		if e.source != 0 {
			source = path.Base(x.tables[e.table].at(e.source))
		}
		all = append(all, homonym{start, []string{parameters(symbol, name), tag(clone), tag(cold), tag(source)}})
	}
	return all
}

// qualify appends to each function's qualifier the traits in which the functions differ, starting at the given
// trait. Functions that remain alike are numbered, because a number survives most rebuilds and an address does
// not.
func (d *disambiguator) qualify(alike []homonym, trait int) {
	if trait == len(alike[0].traits) {
		for i, f := range alike[1:] {
			d.qualifiers[f.start] += tag(fmt.Sprintf("#%d", i+2))
		}
		return
	}
	groups := map[string][]homonym{}
	for _, f := range alike {
		groups[f.traits[trait]] = append(groups[f.traits[trait]], f)
	}
	for text, group := range groups {
		if len(groups) > 1 {
			for _, f := range group {
				d.qualifiers[f.start] += text
			}
		}
		d.qualify(group, trait+1)
	}
}

func tag(text string) string {
	const longest = 64
	if text == "" {
		return ""
	}
	return " [" + strings.Clone(text[:min(len(text), longest)]) + "]"
}

func (d *disambiguator) footprint() int {
	const perStem, perCompared, perQualifier = 8, 16, 96
	return len(d.stems)*perStem + len(d.compared)*perCompared + len(d.qualifiers)*perQualifier
}
