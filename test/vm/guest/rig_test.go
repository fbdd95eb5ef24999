//go:build vm

// Package guest holds the tests that change a whole machine: its services, its sysctls, its CPUs and
// its clock. They run only inside the guests of the package vm, where the .deb is installed.
package guest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"phased/event"
)

// waitLimit is long because the guest's processor is emulated.
const waitLimit = 2 * time.Minute

func TestMain(m *testing.M) {
	if line, _ := os.ReadFile("/proc/cmdline"); !slices.Contains(strings.Fields(string(line)), "phased.guest") {
		fmt.Println("these tests run only in a guest: use `make test-vm`")
		return
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// try runs a shell script, and returns all that it printed.
func try(script string) (string, error) {
	out, err := exec.Command("bash", "-euo", "pipefail", "-c", script).CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

// sh is try for a script that must succeed.
func sh(t *testing.T, script string) string {
	t.Helper()
	out, err := try(script)
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return out
}

// change runs one script now, and another when the test ends.
func change(t *testing.T, do, undo string) {
	t.Helper()
	t.Cleanup(func() { sh(t, undo) })
	sh(t, do)
}

func sysctl(t *testing.T, name string, value int) {
	t.Helper()
	change(t, fmt.Sprintf("sysctl %s=%d", name, value), fmt.Sprintf("sysctl %s=%s", name, sh(t, "sysctl -n "+name)))
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	within(t, waitLimit, what, holds)
}

func within(t *testing.T, limit time.Duration, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); {
		start := time.Now()
		if holds() {
			return
		}
		time.Sleep(max(time.Since(start), 500*time.Millisecond)) // checking must leave time for what it waits for
	}
	t.Fatalf("gave up waiting for %s", what)
}

// await waits until a script succeeds.
func await(t *testing.T, script string) {
	t.Helper()
	eventually(t, script, func() bool { _, err := try(script); return err == nil })
}

type events []event.Event

// parse returns the events among some lines.
func parse(t *testing.T, text string) (all events) {
	t.Helper()
	for line := range bytes.Lines([]byte(text)) {
		if line[0] != '{' {
			continue
		}
		var e event.Event
		if err := json.Unmarshal(line, &e); err != nil {
			t.Fatalf("%v in %s", err, line)
		}
		all = append(all, e)
	}
	return all
}

func (all events) of(kind event.Kind) events {
	return slices.DeleteFunc(slices.Clone(all), func(e event.Event) bool { return e.Kind != kind })
}

func (all events) lastPhase() event.Event {
	starts := all.of(event.PhaseStart)
	return starts[len(starts)-1]
}

// name reports whether a phase's top functions have one with this prefix.
func (all events) name(prefix string) bool {
	return slices.ContainsFunc(all, func(e event.Event) bool {
		return slices.ContainsFunc(e.Top, func(f event.Function) bool { return strings.HasPrefix(f.Function, prefix) })
	})
}

// expectSource checks how the first target is sampled.
func (all events) expectSource(t *testing.T, source, transport string) {
	t.Helper()
	if attached := all.of(event.Attach); len(attached) == 0 || attached[0].Source != source || attached[0].Transport != transport {
		t.Fatalf("want source %s over %s, got %+v", source, transport, attached)
	}
}
