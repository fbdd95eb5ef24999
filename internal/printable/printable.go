// Package printable makes text from a target safe to show on a terminal.
package printable

import (
	"strconv"
	"strings"
)

var unquote = strings.NewReplacer(`\"`, `"`, `\\`, `\`)

// Text returns s with control characters, bad UTF-8 and other unprintable runes escaped.
func Text(s string) string {
	quoted := strconv.Quote(s)
	return unquote.Replace(quoted[1 : len(quoted)-1])
}
