package object

import (
	"strings"

	"github.com/ianlancetaylor/demangle"
)

const (
	maxMangledName = 2048
	nameLengthBits = 9

	// MaxName is the length in bytes at which a function's name is truncated. A qualifier that makes the name
	// unique is appended afterwards.
	MaxName = 1 << nameLengthBits

	goABISuffix = ".abi0" // Go's own function table leaves this suffix out.
)

// readable turns a symbol into the name that a programmer knows.
func readable(symbol string) string {
	name := demangled(strings.TrimSuffix(unversioned(symbol), goABISuffix), demangle.NoParams)
	return strings.Clone(name[:min(len(name), MaxName)])
}

func unversioned(symbol string) string {
	symbol, _, _ = strings.Cut(symbol, "@")
	return symbol
}

// parameters returns what follows a C++ function's name, such as "(int) const", or "" if the whole signature is
// too long.
func parameters(symbol, name string) string {
	whole := demangled(unversioned(symbol), demangle.NoClones)
	if _, rest, ok := strings.Cut(whole, name+"("); ok && len(whole) < MaxName {
		return "(" + rest
	}
	return ""
}

// cloneSuffix returns the suffixes that a compiler adds to the symbol of a specialised copy of a function, such as
// "isra.0", and to the symbol of a function's cold part. It returns only suffixes that [readable] removes.
func cloneSuffix(symbol string) (clone, cold string) {
	symbol = unversioned(symbol)
	switch {
	case strings.HasSuffix(symbol, goABISuffix):
		return goABISuffix[1:], ""
	case !strings.HasPrefix(symbol, "_Z") && !strings.HasPrefix(symbol, "_R"), strings.Contains(symbol, ".."):
		return "", "" // Rust's older symbols have ".." for "::"
	}
	if hot, number, ok := strings.Cut(symbol, ".cold"); ok {
		symbol, cold = hot, "cold"+number
	}
	_, clone, _ = strings.Cut(symbol, ".")
	return clone, cold
}

func demangled(symbol string, omit demangle.Option) (name string) {
	defer func() {
		if recover() != nil { // the demangler is not written for hostile input
			name = symbol
		}
	}()
	return demangle.Filter(symbol, omit, demangle.NoEnclosingParams, demangle.MaxLength(nameLengthBits))
}
