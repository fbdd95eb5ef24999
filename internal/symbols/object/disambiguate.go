package object

import (
	"fmt"
	"hash/crc32"
	"math"
	"path"
	"slices"
	"strings"
)

// maxSameStem bounds how many symbols are read in order to name one function.
const maxSameStem = 1 << 14

// A disambiguator makes names unique where several functions of an index share one, as overloads do. Demangling
// every symbol would take seconds, so it demangles only those that have the wanted one's [stem] and identifiers.
type disambiguator struct {
	stems      []uint64                   // sorted; each has the hash of an entry's stem in the upper half and its start in the lower
	sets       map[uint32][]identifierSet // by stem, in the order of stems
	setCount   int
	qualifiers map[uint32]string // by start
}

// A homonym is a function that shares its name with others. Its traits may tell it from them, and the most useful
// trait comes first.
type homonym struct {
	start  uint32
	traits []string
}

// qualifier returns what must follow the name of the symbol at start to make it unique.
func (x *index) qualifier(start uint32, symbol, name string) string {
	d := &x.unique
	if d.stems == nil {
		*d = disambiguator{stems: x.hashStems(), sets: map[uint32][]identifierSet{}, qualifiers: map[uint32]string{}}
	}
	if _, known := d.qualifiers[start]; !known {
		starts, ok := x.namedAlike(symbol, name)
		if !ok {
			return tag(fmt.Sprintf("%#x", start))
		}
		if len(starts) > 1 {
			for _, start := range starts {
				d.qualifiers[start] = ""
			}
			d.qualify(x.describe(name, starts), 0)
		}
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

// namedAlike returns the starts of the functions that have a symbol's name, or none if it alone has its stem. It reports
// false if too many have the stem.
func (x *index) namedAlike(symbol, name string) (starts []uint32, ok bool) {
	d, stem := &x.unique, hashStem([]byte(symbol))
	first, _ := slices.BinarySearch(d.stems, uint64(stem)<<32)
	end, _ := slices.BinarySearch(d.stems, uint64(stem)<<32|math.MaxUint32)
	sameStem := d.stems[first:end]
	if len(sameStem) == 1 || len(sameStem) > maxSameStem {
		return nil, len(sameStem) == 1
	}
	if d.sets[stem] == nil {
		for _, key := range sameStem {
			_, other := x.symbolAt(uint32(key))
			d.sets[stem] = append(d.sets[stem], identifiersIn(other))
		}
		d.setCount += len(sameStem)
	}
	identifiers := identifiersOfName(name, symbol)
	var wanted identifierSet
	for _, identifier := range identifiers {
		wanted |= identifiersIn(identifier)
	}
	for i, set := range d.sets[stem] {
		if set&wanted != wanted {
			continue
		}
		start := uint32(sameStem[i])
		_, other := x.symbolAt(start)
		lacks := func(identifier string) bool { return !strings.Contains(other, identifier) }
		// A function may be named after an alias with another stem.
		if hashStem([]byte(other)) == stem && !slices.ContainsFunc(identifiers, lacks) && readable(other) == name {
			starts = append(starts, start)
		}
	}
	return starts, true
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
	const perStem, perSet, perQualifier = 8, 16, 96
	return len(d.stems)*perStem + d.setCount*perSet + len(d.qualifiers)*perQualifier
}
