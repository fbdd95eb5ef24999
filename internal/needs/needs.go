// Package needs lets a test state what it needs of the machine. Where that is missing the test
// skips with the reason, except in CI, where it fails: CI must run everything that it can.
package needs

import (
	"os"
	"os/exec"
	"testing"
)

// Root ends the test unless it runs as root.
func Root(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		Missing(t, "needs root")
	}
}

// Program returns the path of a program, and ends the test if it is not installed.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "needs the program "+name)
	}
	return path
}

// Missing ends the test for want of something that CI is meant to provide.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}
