package collector

import (
	"os/exec"
	"syscall"
	"testing"

	"phased/test/needs"
	"phased/word/profile"
)

// watchShell samples a script, which starts once it is being sampled.
func watchShell(t *testing.T, script string) (*Collector, *Instance, *tally) {
	needs.Root(t)
	c, got := open(t, profile.Auto), new(tally)
	if c.translator == nil {
		t.Skip("needs look-ahead")
	}
	shell := exec.Command("sh", "-c", "read go; "+script)
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	start, err := shell.StdinPipe()
	check(t, err)
	check(t, shell.Start())
	t.Cleanup(func() { _, _ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL), shell.Wait() })
	in, err := c.Attach(Spec{PIDs: []int{shell.Process.Pid}, Rate: 1000}, got)
	check(t, err)
	check(t, start.Close())
	return c, in, got
}

func TestNewProcessesNeedNoNewTranslations(t *testing.T) {
	const count = `i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done`
	for name, script := range map[string]string{
		"a program that is run again": "while :; do sh -c '" + count + "'; done",
		"workers":                     "while :; do (" + count + "); done",
	} {
		t.Run(name, func(t *testing.T) {
			c, in, got := watchShell(t, script)
			runUntil(t, c, "translations", func() bool { return got.directed > 1000 })
			before, modules := *got, in.translated.count
			runUntil(t, c, "later processes", func() bool {
				in.account.translationTime = -1 << 60
				return got.samples > before.samples+2000
			})
			if directed := got.directed - before.directed; directed < 500 || in.translated.count != modules {
				t.Errorf("%d of 2000 samples have directions, and %d modules have become %d", directed, modules, in.translated.count)
			}
		})
	}
}
