package addrspace

import (
	"cmp"
	"testing"
)

func TestJITName(t *testing.T) {
	for entry, want := range map[string]string{
		"JS:*fib /srv/app.js:2:13":               "fib /srv/app.js:2:13",
		"LazyCompile:~fib /srv/app.js:2:13":      "fib /srv/app.js:2:13",
		"JS:^ /srv/app.js:4:11":                  "/srv/app.js:4:11",
		"int java.lang.String.indexOf(int, int)": "java.lang.String.indexOf",
		"void App.<init>()":                      "App.<init>",
		// These stay as they are.
		"JS:*":                    "",
		"RegExp:a b.(c|d)":        "",
		"StubRoutines (2)":        "",
		"py::work:/srv/worker.py": "",
	} {
		if got := jitName(entry); got != cmp.Or(want, entry) {
			t.Errorf("%q became %q", entry, got)
		}
	}
}
