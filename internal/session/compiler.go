package session

import (
	"slices"
	"strings"

	"phased/word"
	"phased/word/profile"
)

// isCompiling reports whether a sample is of HotSpot's, .NET's or V8's compiler.
func isCompiling(s *profile.Sample, methods *word.Table) bool {
	begins := func(name string, prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	}
	if begins(s.Thread.Name, "C1 Compiler", "C2 Compiler", "JVMCI", ".NET Tiered") {
		return true
	}
	// V8 compiles on threads that have other work too, and is called within a few frames of their start.
	const nearStart = 12
	return methods != nil && slices.ContainsFunc(s.Frames[max(0, len(s.Frames)-nearStart):], func(number uint16) bool {
		rest, isV8 := strings.CutPrefix(methods.Method(number).Function, "v8::internal::")
		return isV8 && begins(rest, "compiler::", "maglev::")
	})
}
