package addrspace

import "strings"

// jitName cuts a perf map's name down to the function, as the names of native code are. It then
// stays the same when the function is compiled again at another tier.
func jitName(entry string) string {
	// V8: "JS:*fib app.js:2:13", where the star is the tier.
	switch kind, rest, _ := strings.Cut(entry, ":"); kind {
	case "JS", "LazyCompile", "Function":
		if name := strings.TrimLeft(rest, "~^+*' "); name != "" {
			return name
		}
	}
	// HotSpot: "int java.lang.String.indexOf(int, int)".
	if head, _, ok := strings.Cut(entry, "("); ok && strings.HasSuffix(entry, ")") {
		if _, name, _ := strings.Cut(head, " "); strings.Contains(name, ".") && !strings.Contains(name, " ") && !strings.Contains(head, ":") {
			return name
		}
	}
	return entry
}
