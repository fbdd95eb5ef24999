package session

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"phased/collector"
	"phased/internal/proc/discover"
	"phased/test/needs"
	"phased/word/profile"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestWorkerFoundBeforeItsForkIsReadIsNoNewInstance(t *testing.T) {
	needs.PerfEvents(t)
	server := exec.Command(filepath.Join(t.TempDir(), "server"), "-c", "echo up; read order; ( (echo forked; read order); : ); :")
	code, err := os.ReadFile(needs.Program(t, "sh"))
	check(t, err, os.WriteFile(server.Path, code, 0o700))
	server.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	orders, inErr := server.StdinPipe()
	out, outErr := server.StdoutPipe()
	check(t, inErr, outErr, server.Start())
	defer func() { _, _ = syscall.Kill(-server.Process.Pid, syscall.SIGKILL), server.Wait() }()
	answers := bufio.NewScanner(out)
	answers.Scan()

	m := NewMonitor(false, func(err error) { t.Error(err) }, nil)
	check(t, m.Start(profile.Site, nil))
	defer func() { check(t, m.Close("done")) }()
	target, err := m.Add(TargetSpec{Selector: discover.Selector{Exe: server.Path}, Sampling: collector.Spec{Budget: 0.01}, Settings: Defaults()})
	check(t, err)
	m.Scan()
	_, err = io.WriteString(orders, "fork\n")
	check(t, err)
	answers.Scan()
	if m.Scan(); target.Instances() != 1 {
		t.Errorf("one server is %d instances", target.Instances())
	}
}
