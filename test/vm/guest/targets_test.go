//go:build vm

package guest

import (
	"regexp"
	"slices"
	"testing"

	"phased/test/chains"
	"phased/word/profile"
)

const payload = "/var/lib/payload"

// A program runs for ever, and often has a stack that matches a pattern.
type program struct{ name, command, stack string }

var (
	python = program{"python", "/usr/bin/python3 -B orders.py calls", `Py_RunMain .*orders.own_main orders.own_calls orders.Cart.own_total orders.own_spin`}
	java   = program{"java", "/usr/bin/java -Xmx64m shop.Chains calls", `shop.Chains.own_calls .*shop.Chains.own_spin`}
	node   = program{"node", "/opt/node/bin/node chains.js", `uv_run .*own_main own_calls own_outer own_inner own_spin`}
)

// lightPace is what an emulated processor can keep up with while it reads a large runtime.
const lightPace = "    min_phase: 500ms\n    rate: 50\n"

// runAs runs a command from the payload as another user, in a unit of the given name.
func runAs(t *testing.T, unit, command string) {
	t.Helper()
	change(t, "systemd-run --collect --uid nobody --same-dir -p KillSignal=SIGKILL --unit "+unit+" "+command, "systemctl stop "+unit+" || true")
}

// keptStacks returns the stacks that the history has of a target. There are none before its first segment.
func keptStacks(t *testing.T, target string) []chains.Stack {
	const trace = "/tmp/kept.trace"
	if _, err := try("phased export --state-dir /var/lib/phased --format trace --force -o " + trace + " --target " + target); err != nil {
		return nil
	}
	return chains.Read(t, trace)
}

// expectStacks waits until the history has many stacks of a target that match a pattern, and end as given.
func expectStacks(t *testing.T, target, pattern string, end profile.StackEnd) {
	t.Helper()
	const many = 10
	wanted := regexp.MustCompile(pattern)
	var stacks []chains.Stack
	defer func() {
		for _, s := range stacks[max(0, len(stacks)-5):] {
			if t.Failed() {
				t.Logf("a stack (%d): %s", s.End, s)
			}
		}
	}()
	eventually(t, "stacks like "+pattern, func() bool {
		stacks = keptStacks(t, target)
		return len(slices.DeleteFunc(slices.Clone(stacks), func(s chains.Stack) bool { return s.End != end || !wanted.MatchString(s.String()) })) >= many
	})
}
