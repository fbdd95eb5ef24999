package object

import (
	"bytes"
	"hash/crc32"
	"strconv"
	"strings"
	"unicode"
)

// stem returns a part of a symbol that can be found without demangling, and that is equal in all symbols with the
// same readable name. The stem of a mangled symbol is its leading identifiers.
func stem(symbol []byte) []byte {
	const longest = MaxName / 2 // well short of where names are cut
	symbol, _, _ = bytes.Cut(symbol, []byte("@"))
	if rest, ok := bytes.CutPrefix(symbol, []byte("_Z")); ok {
		rest = bytes.TrimLeft(rest, "Z") // a local name begins with its function's
		nested := bytes.HasPrefix(rest, []byte("N"))
		symbol = identifiers(bytes.TrimPrefix(bytes.TrimLeft(rest, "NrVKRO"), []byte("St")), nested)
	} else if rest, ok := bytes.CutPrefix(symbol, []byte("_R")); ok {
		_, rest, _ = bytes.Cut(rest, []byte("C")) // the first crate
		symbol = rustIdentifiers(rest)
	}
	symbol = bytes.TrimSuffix(symbol, []byte(goABISuffix))
	return symbol[:min(len(symbol), longest)]
}

// identifiers joins the length-prefixed identifiers at the start of a mangled name. Only a nested name has
// several. In any other name, the types of the parameters follow the first identifier.
func identifiers(mangled []byte, nested bool) (joined []byte) {
	const rustHashLength = 17
	joined = make([]byte, 0, len(mangled))
	for more := true; more; more = nested {
		length, rest := cutLength(bytes.TrimPrefix(mangled, []byte("L"))) // "L" marks internal linkage.
		if length == 0 || length > len(rest) || nested && length == rustHashLength && rest[0] == 'h' {
			break
		}
		joined, mangled = append(joined, rest[:length]...), rest[length:]
	}
	return joined
}

// rustIdentifiers joins the identifiers of a path in Rust's v0 mangling. It skips the disambiguator, "s<number>_",
// that may precede each, because the readable name leaves it out.
func rustIdentifiers(mangled []byte) (joined []byte) {
	for {
		if bytes.HasPrefix(mangled, []byte("s")) {
			_, mangled, _ = bytes.Cut(mangled, []byte("_"))
		}
		length, rest := cutLength(mangled)
		if rest = bytes.TrimPrefix(rest, []byte("_")); length == 0 || length > len(rest) {
			return joined
		}
		joined, mangled = append(joined, rest[:length]...), rest[length:]
	}
}

func cutLength(mangled []byte) (length int, rest []byte) {
	for ; len(mangled) > 0 && mangled[0]-'0' <= 9 && length < maxMangledName; mangled = mangled[1:] {
		length = 10*length + int(mangled[0]-'0')
	}
	return length, mangled
}

// An identifierSet is a Bloom filter. All members of a class template have one stem, and their identifiers tell most apart.
type identifierSet uint64

// identifiersIn returns all that might be a length-prefixed identifier of a mangled symbol.
func identifiersIn(symbol string) (set identifierSet) {
	for mangled := []byte(symbol); len(mangled) > 0; mangled = mangled[1:] {
		if length, rest := cutLength(mangled); 0 < length && length <= len(rest) {
			set |= 1 << (crc32.ChecksumIEEE(rest[:length]) % 64)
		}
	}
	return set
}

// identifiersOfName returns the words of a readable name that its symbol spells out, with their lengths before them.
// Any symbol of that name has them too.
func identifiersOfName(name, symbol string) (identifiers []string) {
	const shortest = 5 // a number or a keyword might be found in the symbol by chance
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		// A C function, and a C++ one at the top level, may have one name.
		if spelt := strconv.Itoa(len(word)) + word; len(word) >= shortest && word != name && strings.Contains(symbol, spelt) {
			identifiers = append(identifiers, spelt)
		}
	}
	return identifiers
}
