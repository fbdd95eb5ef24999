//go:build vm

package guest

import (
	"os"
	"slices"
	"strings"
	"testing"

	"phased/test/chains"
)

// namesKernel reports whether a trace has a system call by name, and removes the trace.
func namesKernel(t *testing.T, trace string) bool {
	defer os.Remove(trace)
	if info, err := os.Stat(trace); err != nil || info.Size() == 0 {
		return false
	}
	return slices.ContainsFunc(chains.Read(t, trace), func(s chains.Stack) bool { return strings.Contains(s.String(), "do_syscall_64") })
}

// The rule holds only if the daemon has the kernel's names. Its command must see none of their addresses.
const kernelRule = `
rules:
  - target: cache
    when: {function: do_syscall_64}
    run:
      - sh
      - -c
      - |
        cd /var/lib/phased
        { head -n 1000 /proc/kallsyms | cut -d' ' -f1 | sort -u; dmesg; head -c1 /proc/kcore; } >seen 2>/dev/null
        for path in /proc/sys /proc/sysrq-trigger /sys /sys/kernel/tracing; do findmnt -no OPTIONS -T $path | tail -n 1 | cut -d, -f1; done | sort -u >>seen
        mv seen done
`

func TestKernelFramesAreNamedByTheService(t *testing.T) {
	sysctl(t, "kernel.perf_event_paranoid", 2)
	maskParanoid(t)
	startRedis(t)
	startService(t, watchRedis+kernelRule)
	load{command: "ping"}.apply(t)
	await(t, "test -e /var/lib/phased/done")
	if seen := sh(t, "cat /var/lib/phased/done"); seen != "0000000000000000\nro" {
		t.Errorf("the rule's command saw:\n%s", seen)
	}
}
