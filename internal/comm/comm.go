// Package comm matches the names of threads and processes, which the kernel cuts short.
package comm

import (
	"path"
	"regexp"
	"strings"
)

// Kept is how many bytes of a name the kernel keeps.
const Kept = 15

var escapeOrClass = regexp.MustCompile(`\\.|\[(\\.|[^\]])*\]`)

// TooLong reports whether every name that a glob matches is longer than the kernel keeps.
func TooLong(pattern string) bool {
	return len(pattern) > Kept && len(strings.ReplaceAll(escapeOrClass.ReplaceAllString(pattern, "?"), "*", "")) > Kept
}

// Match reports whether a glob matches a name as the kernel keeps it. Of a glob that is [TooLong],
// only the start has to match.
func Match(pattern, name string) bool {
	if len(name) != Kept || !TooLong(pattern) {
		matched, _ := path.Match(pattern, name)
		return matched || pattern == name
	}
	for end := 1; end < len(pattern); end++ {
		// A start that ends in * is no evidence, since it would match any name that was cut.
		if matched, _ := path.Match(pattern[:end], name); matched && pattern[end-1] != '*' {
			return true
		}
	}
	return strings.HasPrefix(pattern, name)
}
