package profile

import (
	"slices"
	"strings"

	"phased/word"
)

// WaitingFunction returns the innermost function of the program's own on a waiting stack, or else the nearest thing
// to one. It is empty if there are no frames.
func WaitingFunction(frames []word.Method) string {
	if len(frames) == 0 {
		return ""
	}
	return slices.MaxFunc(frames, func(a, b word.Method) int { return Ownership(a) - Ownership(b) }).Function
}

// standardPrefixes begin the names of standard libraries' functions, which may be linked or inlined into a program.
var standardPrefixes = []string{
	"__", "_start", "pthread_", "std::", "<std::", "core::", "uv_", "runtime.", "syscall.", "internal/", "os.", "net.", "golang.org/x/sys/",
}

// Ownership ranks a function by how likely the program's author is to know it.
func Ownership(m word.Method) int {
	begins := func(prefix string) bool { return strings.HasPrefix(m.Function, prefix) }
	switch {
	case m.Origin == word.Script:
		return 5
	case m.Origin == word.ScriptLibrary:
		return 4
	case m.IsNameless():
		return 0
	case strings.HasPrefix(m.Object, "libc.so"), strings.HasPrefix(m.Object, "ld-musl"), slices.ContainsFunc(standardPrefixes, begins):
		return 1
	case strings.Contains(m.Object, ".so"):
		return 2
	}
	return 3
}
