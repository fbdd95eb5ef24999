package event

import (
	"strconv"
	"strings"
)

var unquote = strings.NewReplacer(`\"`, `"`, `\\`, `\`)

// Printable makes text from a target safe for a terminal. It returns s with control characters, bad UTF-8 and other unprintable runes escaped.
func Printable(s string) string {
	quoted := strconv.Quote(s)
	return unquote.Replace(quoted[1 : len(quoted)-1])
}
