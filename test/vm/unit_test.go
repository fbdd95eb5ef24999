package vm

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"phased/test/needs"
)

// This one needs no guest, and so runs with the ordinary tests.
func TestUnitVerifies(t *testing.T) {
	analyze := needs.Program(t, "systemd-analyze")
	var unit []byte
	for _, name := range []string{"phased.service", "phased-paranoid.conf"} {
		part, err := os.ReadFile(filepath.Join("../../configs", name))
		if err != nil {
			t.Fatal(err)
		}
		unit = append(unit, part...)
	}
	// It checks that the commands exist, and phased need not be installed.
	text := strings.ReplaceAll(string(unit), "/usr/bin/phased", needs.Program(t, "true"))
	path := filepath.Join(t.TempDir(), "phased.service")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command(analyze, "verify", "--man=no", path).CombinedOutput(); err != nil || strings.Contains(string(out), "phased.service") {
		t.Errorf("%v\n%s", err, out)
	}
}
