package object

import "bytes"

// stem returns a part of a symbol that is quick to find, and that all symbols with one readable name
// share. For a mangled symbol that is the identifiers with which it begins.
func stem(symbol []byte) []byte {
	const longest = MaxName / 2 // well short of where names are cut
	symbol, _, _ = bytes.Cut(symbol, []byte("@"))
	if rest, ok := bytes.CutPrefix(symbol, []byte("_Z")); ok {
		rest = bytes.TrimLeft(rest, "Z") // a local name begins with its function's
		nested := bytes.HasPrefix(rest, []byte("N"))
		symbol = identifiers(bytes.TrimPrefix(bytes.TrimLeft(rest, "NrVKRO"), []byte("St")), nested)
	} else if rest, ok := bytes.CutPrefix(symbol, []byte("_R")); ok {
		_, rest, _ = bytes.Cut(rest, []byte("Cs")) // a Rust crate, whose hash ends in an underscore
		_, rest, _ = bytes.Cut(rest, []byte("_"))
		symbol = identifiers(rest, true)
	}
	symbol = bytes.TrimSuffix(symbol, []byte(goABISuffix))
	return symbol[:min(len(symbol), longest)]
}

// identifiers joins the identifiers at the start of a mangled name, each of which follows its length.
// Only a nested name has several: after any other come the types of its parameters.
func identifiers(mangled []byte, nested bool) (joined []byte) {
	const rustHashLength = 17
	for more := true; more; more = nested {
		mangled = bytes.TrimPrefix(mangled, []byte("L")) // internal linkage
		length := 0
		for ; len(mangled) > 0 && mangled[0]-'0' <= 9 && length < maxMangledName; mangled = mangled[1:] {
			length = 10*length + int(mangled[0]-'0')
		}
		if length == 0 || length > len(mangled) || nested && length == rustHashLength && mangled[0] == 'h' {
			break
		}
		joined, mangled = append(joined, mangled[:length]...), mangled[length:]
	}
	return joined
}
