package main

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"phased/event"
	"phased/test/needs"
)

func TestSeccomp(t *testing.T) {
	needs.PerfEvents(t)
	deny, target := built(t, "cc", "testdata/deny.c"), startTarget(t, "worker", "job alpha")
	without := func(call int, flags ...string) *exec.Cmd {
		return exec.Command(deny, append([]string{strconv.Itoa(call), phased().Path, "attach", "-p", target.pid(), fastRate}, flags...)...)
	}
	for _, call := range []int{unix.SYS_BPF, unix.SYS_PROCESS_VM_READV, unix.SYS_OPENAT2} {
		w := watch(t, without(call))
		if e := w.await(event.Attach); call == unix.SYS_BPF && e.Transport != "perf" {
			t.Errorf("without bpf: %v", e)
		}
		w.expectPhase("alpha", "target")
		w.stop()
	}
	expectRefusal(t, without(unix.SYS_BPF, "--source", "lookahead"), "BPF", "seccomp")
	expectRefusal(t, without(unix.SYS_PERF_EVENT_OPEN), "perf_event_open", "seccomp")
}

// holding returns an ordinary user who has some capabilities.
func holding(capabilities ...uintptr) user {
	return func(cmd *exec.Cmd) *exec.Cmd {
		unprivileged(cmd).SysProcAttr.AmbientCaps = capabilities
		return cmd
	}
}

func TestMissingCapabilitiesFallBack(t *testing.T) {
	needs.Root(t)
	target := start(t, unprivileged(exec.Command(compile(t, "target"))))
	target.do("worker", "job alpha")
	for _, as := range []user{holding(unix.CAP_BPF), holding(unix.CAP_PERFMON), holding(unix.CAP_BPF, unix.CAP_PERFMON)} {
		w := as.attach(t, target)
		w.expectPhase("alpha", "target")
		w.stop()
	}
}

func TestAnotherUsersProcessNeedsACapability(t *testing.T) {
	needs.Root(t)
	target := startTarget(t, "worker", "job alpha")
	for _, as := range []user{holding(), holding(unix.CAP_PERFMON), holding(unix.CAP_BPF, unix.CAP_PERFMON)} {
		// Whether it can sample all the same depends on the kernel.
		out, _ := as(phased("attach", "-p", target.pid(), "--duration", "1ms")).CombinedOutput()
		if !strings.Contains(string(out), "CAP_SYS_PTRACE") {
			t.Errorf("the fix is not named in: %s", out)
		}
	}
	holding(unix.CAP_BPF, unix.CAP_PERFMON, unix.CAP_SYS_PTRACE).attach(t, target).expectPhase("alpha", "target")
}
