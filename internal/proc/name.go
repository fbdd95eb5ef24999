package proc

import (
	"fmt"
	"path"
	"regexp"
	"strings"
)

// NameLength is how many bytes of a name the kernel keeps.
const NameLength = 15

var escapeOrClass = regexp.MustCompile(`\\.|\[(\\.|[^\]])*\]`)

// TooLong reports whether every name that a glob matches is longer than the kernel keeps.
func TooLong(pattern string) bool {
	return len(pattern) > NameLength && len(strings.ReplaceAll(escapeOrClass.ReplaceAllString(pattern, "?"), "*", "")) > NameLength
}

// MatchName reports whether a glob matches a name that the kernel may have truncated. If the glob is
// [TooLong], only its start has to match.
func MatchName(pattern, name string) bool {
	if len(name) != NameLength || !TooLong(pattern) {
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

// CheckPattern returns what is wrong with a glob.
func CheckPattern(pattern string) error {
	if _, err := path.Match(pattern, ""); err != nil {
		return fmt.Errorf("%q is not a pattern: close each [, and escape with \\", pattern)
	}
	return nil
}
