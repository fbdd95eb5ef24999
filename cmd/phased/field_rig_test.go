package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"

	"phased/event"
	"phased/internal/profile/trace"
	"phased/test/needs"
	"phased/word"
	"phased/word/profile"
)

// openFolder returns a temporary folder that any user can read.
func openFolder(t *testing.T) string {
	dir, err := os.MkdirTemp(bin, "")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	check(t, os.Chmod(dir, 0o755))
	return dir
}

// tool runs a program that must succeed.
func tool(t *testing.T, name string, args ...string) {
	t.Helper()
	if out, err := exec.Command(needs.Program(t, name), args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", name, err, out)
	}
}

// built runs a compiler, and returns the program that it made.
func built(t *testing.T, compiler string, args ...string) string {
	t.Helper()
	path := filepath.Join(openFolder(t), "app")
	tool(t, compiler, append([]string{"-o", path}, args...)...)
	return path
}

func contents(t *testing.T, path string) []byte {
	text, err := os.ReadFile(path)
	check(t, err)
	return text
}

// put writes a file that any user can run, and returns its path.
func put(t *testing.T, path string, text []byte) string {
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, text, 0o755))
	return path
}

// A user prepares a command to be run by someone.
type user func(*exec.Cmd) *exec.Cmd

// eachUser runs a test as root, who has BPF, and as an ordinary user, who has perf rings.
func eachUser(t *testing.T, test func(t *testing.T, as user)) {
	t.Run("root", func(t *testing.T) {
		needs.Root(t)
		test(t, func(cmd *exec.Cmd) *exec.Cmd { return cmd })
	})
	t.Run("ordinary", func(t *testing.T) {
		needs.PerfEvents(t)
		test(t, unprivileged)
	})
}

// fastRate keeps a test from waiting on the overhead budget.
const fastRate = "--rate=1000"

func (as user) attach(t *testing.T, target *program) *reporter {
	t.Helper()
	w := watch(t, as(phased("attach", "-p", target.pid(), fastRate)))
	w.await(event.Attach)
	return w
}

// expectPhase waits for a phase whose hottest function has exactly this name and object.
func (f *feed) expectPhase(function, object string) {
	f.t.Helper()
	f.until("phase in "+function+" of "+object, func(e event.Event) bool {
		return e.Kind == event.PhaseStart && e.Top[0].Function == function && e.Top[0].Object == object
	})
}

// expectRefusal runs a command that must fail with one line, which has all the phrases.
func expectRefusal(t *testing.T, cmd *exec.Cmd, phrases ...string) {
	t.Helper()
	out, err := cmd.CombinedOutput()
	var exit *exec.ExitError
	if !errors.As(err, &exit) || exit.ExitCode() != 1 || strings.Count(string(out), "\n") != 1 {
		t.Fatalf("got %v: %s", err, out)
	}
	for _, phrase := range phrases {
		if !strings.Contains(string(out), phrase) {
			t.Errorf("no %q in: %s", phrase, out)
		}
	}
}

// contain starts /app as the first process of new PID and mount namespaces, in a root of its own.
func contain(t *testing.T, root string) *program {
	needs.Root(t)
	cmd := exec.Command("/app")
	cmd.Dir = "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: root, Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWNS}
	return start(t, cmd)
}

type sampleVisitor struct {
	profile.Discard
	methods *word.Table
	visit   func(*profile.Sample, *word.Table)
}

func (v *sampleVisitor) Begin(h profile.Header) { v.methods = h.Methods }

func (v *sampleVisitor) Sample(s *profile.Sample) {
	if !s.Kernel {
		v.visit(s, v.methods)
	}
}

// eachSample visits the samples of a trace, which may still be growing, except the kernel's.
func eachSample(t *testing.T, path string, visit func(*profile.Sample, *word.Table)) {
	t.Helper()
	file, err := os.Open(path)
	check(t, err)
	defer file.Close()
	open := func(trace.Context) (profile.Sink, error) { return &sampleVisitor{visit: visit}, nil }
	if err := trace.Read(file, open, func(error) {}); err != nil {
		t.Log(err) // it has no whole frame yet
	}
}

// stopWithinMemory stops phased, which must never have grown large.
func (w *reporter) stopWithinMemory() {
	w.t.Helper()
	const limit = 512 << 20
	proc, err := procfs.NewProc(w.cmd.Process.Pid)
	check(w.t, err)
	status, err := proc.NewStatus()
	check(w.t, err)
	if status.VmHWM > limit {
		w.t.Errorf("phased grew to %d MiB", status.VmHWM>>20)
	}
	w.stop()
}
