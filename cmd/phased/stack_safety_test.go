package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/features"
	"golang.org/x/sys/unix"

	"phased/event"
	"phased/test/chains"
	"phased/test/needs"
)

// runOn waits until a target has used some more CPU time.
func runOn(t *testing.T, target *program, length time.Duration) {
	before := cpuTime(t, target)
	eventually(t, "it has run on", func() bool { return cpuTime(t, target)-before > length })
}

func TestCopyOfAStackNeverReadsADevice(t *testing.T) {
	app, node := built(t, "cc", "-pthread", "testdata/neighbour.c"), filepath.Join(openFolder(t), "node")
	check(t, os.Rename(deviceNode(t), node))
	check(t, os.Chmod(node, 0o644))
	eachUser(t, func(t *testing.T, as user) {
		hasBPF := strings.HasSuffix(t.Name(), "/root")
		for _, c := range []struct {
			path   string
			before bool
		}{{"anonymous", true}, {node, true}, {node, false}} {
			target, trace := start(t, as(exec.Command(app))), writableFile(t, "trace")
			if c.before {
				target.do("map " + c.path)
			}
			w := watch(t, as(phased("attach", "-p", target.pid(), fastRate, "--record", trace)))
			if w.await(event.PhaseStart); !c.before {
				target.do("map " + c.path)
			}
			if !c.before && !hasBPF { // perf copies until phased has read of the mapping
				runOn(t, target, 500*time.Millisecond)
				target.do("clear -")
			}
			runOn(t, target, 200*time.Millisecond)
			w.stop()
			_, err := fmt.Fprintln(target.orders, "unread -")
			check(t, err)
			// Ordinary memory there is read, which shows that the test would notice.
			if target.answers.Scan(); (target.answers.Text() == "ok") != (c.path == node) {
				t.Errorf("%+v: the answer to whether it is unread is %q", c, target.answers.Text())
			}
			check(t, target.Process.Kill())
			stacks := chains.Read(t, trace)
			if last := stacks[len(stacks)-50:]; hasBPF && kernelBoundsStacks() && !slices.ContainsFunc(last, func(s chains.Stack) bool { return s.String() == "caller spin" }) {
				t.Errorf("%+v: got stacks such as %v", c, last[0])
			}
		}
	})
}

// kernelBoundsStacks reports whether BPF can look up the mapping that holds a stack.
func kernelBoundsStacks() bool {
	return features.HaveProgramHelper(ebpf.PerfEvent, asm.FnFindVma) == nil
}

func TestNoStackByteOrKernelAddressIsKept(t *testing.T) {
	app := built(t, "cc", "-pthread", "testdata/neighbour.c")
	leak := regexp.MustCompile("s3cr3t|(?i)33726333|ffff[0-9a-f]{12}|184467[0-9]{14}")
	eachUser(t, func(t *testing.T, as user) {
		trace := writableFile(t, "trace")
		out, err := as(phased("run", fastRate, "--record", trace, "--", "sh", "-c", "sleep 0.3 | "+app+"; head -c 3G /dev/zero >/dev/null")).CombinedOutput()
		check(t, err)
		kept := string(out) + string(contents(t, trace))
		for _, s := range chains.Read(t, trace) {
			kept += fmt.Sprintf("%+v %+v\n", s.User, s.Kernel)
		}
		if found := leak.FindString(kept); found != "" || !strings.Contains(kept, "caller") {
			t.Errorf("found %q, or no stack", found)
		}
	})
}

func TestCrashDumpsNoCore(t *testing.T) {
	eachUser(t, func(t *testing.T, as user) {
		target := start(t, as(exec.Command("cat")))
		cmd := as(exec.Command("sh", "-c", `ulimit -c "$(ulimit -Hc)"; exec "$0" attach -p "$1"`, phased().Path, target.pid()))
		cmd.Dir, cmd.Env = filepath.Dir(writableFile(t, "core")), append(os.Environ(), "GOTRACEBACK=crash")
		w := watch(t, cmd)
		w.await(event.Attach)
		check(t, cmd.Process.Signal(unix.SIGABRT))
		_ = cmd.Wait()
		if status := cmd.ProcessState.Sys().(syscall.WaitStatus); !status.Signaled() || status.CoreDump() {
			t.Errorf("it ended with %v", cmd.ProcessState)
		}
	})
}

// The kernel gives a process's files in /proc to root while it is not dumpable.
func TestCommandKeepsItsCoreDumps(t *testing.T) {
	needs.PerfEvents(t)
	const script = "ulimit -c; cat /proc/$$/coredump_filter; stat -c %u /proc/$$/environ"
	output := func(prefix ...string) string {
		args := slices.Concat([]string{"-c", `ulimit -Sc "$(ulimit -Hc)"; exec "$@"`, "sh"}, prefix, []string{"sh", "-c", script})
		out, err := unprivileged(exec.Command("sh", args...)).Output()
		check(t, err)
		return string(out)
	}
	if got, want := output(phased().Path, "run", "--"), output(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// While the reader is stopped, one target's stacks would fill the ring many times over.
func TestDeepStacksCostNoSamples(t *testing.T) {
	needs.Root(t)
	app := built(t, "cc", put(t, writableFile(t, "deep.c"), []byte("void down(int n) { while (!n); down(n - 1); } int main(void) { down(9999); }")))
	deep, shallow := start(t, exec.Command(app)), startTarget(t, "worker", "job alpha")
	s := serve(t, fmt.Sprintf("targets: [{name: deep, match: {pid: %s}, rate: 1000}, {name: shallow, match: {pid: %s}, rate: 1000}]\n", deep.pid(), shallow.pid()))
	s.until("phase", func(e event.Event) bool { return e.Kind == event.PhaseStart && e.Target == "shallow" })
	check(t, s.cmd.Process.Signal(syscall.SIGSTOP))
	runOn(t, deep, 400*time.Millisecond)
	check(t, s.cmd.Process.Signal(syscall.SIGCONT))
	shallow.do("job beta")
	s.awaitPhase("beta")
	if gaps := ofKind(s.events, event.Gap); slices.ContainsFunc(gaps, func(e event.Event) bool { return e.Reason == "ring full" }) {
		t.Error(describe(gaps))
	}
}

// deviceNode returns a device that is harmless, and whose path does not show what it is.
func deviceNode(t *testing.T) string {
	needs.Root(t)
	node := filepath.Join(t.TempDir(), "node")
	check(t, unix.Mknod(node, unix.S_IFCHR|0o600, int(unix.Mkdev(1, 5)))) // as /dev/zero
	opened, err := os.Open(node)
	if err != nil {
		needs.Missing(t, "needs a temporary folder that allows devices")
	}
	check(t, opened.Close())
	return node
}
