package main

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"phased/test/needs"
)

func TestOwnerOfAnUndumpableProcessIsToldWhy(t *testing.T) {
	needs.PerfEvents(t)
	app := put(t, openFolder(t)+"/app", contents(t, compile(t, "target")))
	check(t, unix.Chmod(app, 0o111)) // a program that its user cannot read is not dumpable
	target := start(t, unprivileged(exec.Command(app)))
	target.do("worker", "job alpha")
	expectRefusal(t, unprivileged(phased("attach", "-p", target.pid())), "is not dumpable", "CAP_SYS_PTRACE")
}

func TestCommandOfARuleIsNotToldToUseSudo(t *testing.T) {
	needs.PerfEvents(t)
	deny, target := built(t, "cc", "testdata/deny.c"), startTarget(t, "worker", "job alpha")
	cmd := exec.Command(deny, strconv.Itoa(unix.SYS_PERF_EVENT_OPEN), phased().Path, "record", "-p", target.pid(), "-o", t.TempDir()+"/trace")
	cmd.Env = append(cmd.Environ(), "PHASE_ACTION=run")
	if out, _ := cmd.CombinedOutput(); !strings.Contains(string(out), "no capabilities") || strings.Contains(string(out), "sudo") {
		t.Errorf("got %s", out)
	}
}
