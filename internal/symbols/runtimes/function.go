package runtimes

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"phased/word"
)

// MaxName bounds the characters of a name or a path that is read from a target.
const MaxName = 1024

// IsName reports whether a string from a target is text that could name a function or a file.
func IsName(s string) bool {
	return s != "" && utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl)
}

// A Function is a method that remembers its number.
type Function struct {
	word.Method
	number  uint16
	version uint32
}

// Number returns the function's number in a table, which must always be the same table.
func (f *Function) Number(table *word.Table) uint16 {
	if !table.Use(f.number, f.version) {
		f.number = table.Number(f.Method)
		f.version = table.Version(f.number)
	}
	return f.number
}
