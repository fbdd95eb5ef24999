//go:build vm

package guest

import (
	"fmt"
	"slices"
	"testing"

	"phased/event"
	"phased/test/chains"
	"phased/word/profile"
)

// Lockdown cannot be lifted, so this test is parallel only to run after all the others.
func TestKernelServiceAtEachLockdown(t *testing.T) {
	t.Parallel()
	sysctl(t, "kernel.perf_event_paranoid", 2)
	maskParanoid(t)
	config := "history: 100MB\ntargets:\n"
	for _, unit := range []string{"chains", "pileup", python.name, java.name, node.name} {
		config += fmt.Sprintf("  - name: %s\n    match: {unit: %[1]s}\n%s", unit, lightPace)
	}
	for _, level := range []string{"none", "integrity", "confidentiality"} {
		t.Run(level, func(inner *testing.T) {
			if level != "none" {
				sh(inner, "echo "+level+" >/sys/kernel/security/lockdown")
			}
			sh(inner, "grep -F '["+level+"]' /sys/kernel/security/lockdown")
			s, withBPF := startService(inner, config), level != "confidentiality"
			for _, p := range []program{python, java, node} {
				if level == "none" { // they are slow to start, and so are only paused between levels
					runAs(t, p.name, p.command)
				}
				end := profile.Whole
				if p == python && !withBPF {
					p.stack, end = "^_start .*Py_RunMain .*_PyEval_EvalFrameDefault", profile.NoRule
				}
				inner.Run(p.name, func(t *testing.T) {
					change(t, "systemctl kill -s CONT "+p.name, "systemctl kill -s STOP "+p.name)
					expectStacks(t, p.name, p.stack, end)
				})
			}
			// The daemon has now read the runtimes, and will not miss a short program.
			inner.Run("stacks", func(t *testing.T) { checkStacks(t, s, withBPF) })
			inner.Run("waits", func(t *testing.T) { checkWaits(t, s) })
			if !withBPF {
				expectFailure(inner, "phased run --source lookahead -- true", "lockdown")
			}
		})
	}
}

func checkStacks(t *testing.T, s service, withBPF bool) {
	runAs(t, "chains", "--wait ./go 2s")
	eventually(t, "the program's end", func() bool { return len(s.events().of(event.Detach)) > 0 })
	if stacks := keptStacks(t, "chains"); withBPF {
		s.events().expectSource(t, "lookahead", "bpf")
		chains.Go.Check(t, stacks, chains.BPF)
		chains.Go.CheckKernel(t, stacks)
	} else {
		s.events().expectSource(t, "site", "perf")
		chains.Go.Check(t, stacks, chains.PerfCopy)
	}
}

func checkWaits(t *testing.T, s service) {
	change(t, "mkfifo -m 666 /run/orders", "rm /run/orders")
	runAs(t, "pileup", "sh -c 'exec ./pileup 10 <>/run/orders'")
	eventually(t, "a phase", func() bool { return s.events().name("compute") })
	sh(t, "echo hold >/run/orders")
	eventually(t, "four threads that wait for the lock", func() bool {
		return slices.ContainsFunc(s.events().of(event.Idle), func(e event.Event) bool {
			return slices.Contains(e.Waits, event.Wait{Kind: "lock", Function: "update_account", Threads: 4})
		})
	})
}
