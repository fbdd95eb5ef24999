package object

import (
	"strings"

	"github.com/ianlancetaylor/demangle"
)

const (
	maxMangledName = 2048
	nameLengthBits = 9

	// MaxName is the length in bytes at which a function's name is cut.
	MaxName = 1 << nameLengthBits
)

// readable turns a symbol into the name that a programmer knows.
func readable(symbol string) string {
	name, _, _ := strings.Cut(symbol, "@")   // a symbol version
	name = strings.TrimSuffix(name, ".abi0") // which Go's own table leaves out
	name = demangled(name)
	return strings.Clone(name[:min(len(name), MaxName)])
}

func demangled(symbol string) (name string) {
	defer func() {
		if recover() != nil { // the demangler is not written for hostile input
			name = symbol
		}
	}()
	return demangle.Filter(symbol, demangle.NoParams, demangle.NoEnclosingParams, demangle.MaxLength(nameLengthBits))
}
