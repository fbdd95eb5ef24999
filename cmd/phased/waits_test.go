package main

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"phased/event"
	"phased/internal/proc"
	"phased/test/needs"
)

// compileWaiter builds a program of testdata. Only root may see where another program's threads wait, under Yama.
func compileWaiter(t *testing.T, source string, flags ...string) string {
	t.Helper()
	needs.Root(t)
	path := filepath.Join(t.TempDir(), "waiter")
	if out, err := exec.Command(needs.Program(t, "cc"), append(flags, "-pthread", "-o", path, "testdata/"+source)...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return path
}

// kindsOfWaits records a program until it is idle. It returns the kind of each waiting stack, outermost frame first.
func kindsOfWaits(t *testing.T, cmd *exec.Cmd) map[string]string {
	t.Helper()
	needs.Root(t)
	target, trace := start(t, cmd), filepath.Join(t.TempDir(), "trace")
	if !target.answers.Scan() {
		t.Fatal("the program did not start")
	}
	// Threads that never run are reported only of a program that is idle from the start, and a JVM goes on compiling.
	for last, used := time.Duration(0), time.Second; used > time.Millisecond; time.Sleep(100 * time.Millisecond) {
		cpu, _ := proc.CPUTime(cmd.Process.Pid)
		last, used = cpu, cpu-last
	}
	w := attach(t, target, "--record", trace)
	w.await(event.Idle)
	w.stop()
	out, err := phased("export", trace, "--format", "pprof", "--waits").Output()
	check(t, err)
	p, err := profile.Parse(bytes.NewReader(out))
	check(t, err)
	kinds := map[string]string{}
	for _, s := range p.Sample {
		var stack string
		for _, location := range slices.Backward(s.Location) {
			stack += location.Line[0].Function.Name + ";"
		}
		kinds[stack] = s.Label["kind"][0]
	}
	return kinds
}

// checkKinds holds the stacks through each function to its kind. No other stack may be that of a lock.
func checkKinds(t *testing.T, got, want map[string]string) {
	t.Helper()
	found := map[string]bool{}
	for stack, kind := range got {
		wanted := ""
		for function, k := range want {
			if strings.Contains(stack, function+";") {
				wanted, found[function] = k, true
			}
		}
		if kind != wanted && (wanted != "" || kind == "lock") || wanted != "" && strings.Contains(stack, "[cut short]") {
			t.Errorf("got %s, want %q, for %s", kind, wanted, stack)
		}
	}
	for function := range want {
		if !found[function] {
			t.Errorf("no thread waits in %s: %q", function, got)
		}
	}
}

func TestKindsOfWaitsInC(t *testing.T) {
	for _, flags := range []string{"-O0", "-O2", "-O2 -static"} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			checkKinds(t, kindsOfWaits(t, exec.Command(compileWaiter(t, "waits.c", strings.Fields(flags)...))), map[string]string{
				"in_mutex": "lock", "in_rwlock": "lock", "in_semaphore": "lock", "in_flock": "lock",
				"in_condition": "event", "in_epoll": "event", "in_poll": "event", "in_eventfd": "event",
				"in_pipe": "network", "in_socket": "network", "in_sleep": "sleep", "in_empty_poll": "sleep", "in_deep_frame": "sleep",
				"in_wait": "child", "in_join": "other",
			})
		})
	}
}

func TestKindsOfWaitsInPython(t *testing.T) {
	t.Parallel()
	checkKinds(t, kindsOfWaits(t, exec.Command(needs.Program(t, "python3"), "testdata/waits.py")), map[string]string{
		"in_lock": "lock", "in_semaphore": "lock", "in_queue": "event", "in_simple_queue": "event", "in_event": "event",
		"_worker": "event", "in_sleep": "sleep", "in_join": "other", "in_pipe": "network",
	})
}

func TestKindsOfWaitsInJava(t *testing.T) {
	t.Parallel()
	checkKinds(t, kindsOfWaits(t, exec.Command(needs.Program(t, "java"), "testdata/Waits.java")), map[string]string{
		"in_monitor": "lock", "in_lock": "lock", "in_queue": "event", "in_wait": "event", "in_sleep": "sleep", "getTask": "event",
	})
}

func TestIdleRuntimesWaitOnNoLock(t *testing.T) {
	t.Run("node", func(t *testing.T) {
		t.Parallel()
		script := "require('fs').readFile('/dev/null', () => console.log('ready')); process.stdin.resume()"
		checkKinds(t, kindsOfWaits(t, exec.Command(needs.Program(t, "node"), "-e", script)), map[string]string{"uv_run": "event"})
	})
	t.Run("go", func(t *testing.T) {
		t.Parallel()
		pool := filepath.Join(t.TempDir(), "pool")
		check(t, exec.Command("go", "build", "-o", pool, "./testdata/pool").Run())
		checkKinds(t, kindsOfWaits(t, exec.Command(pool)), map[string]string{"runtime.stopm": "event"})
	})
}

func TestPileUpReadsAsIdleAndSaysWhere(t *testing.T) {
	for _, sleepers := range []string{"0", "2000"} {
		t.Run(sleepers, func(t *testing.T) {
			target, trace := start(t, exec.Command(compileWaiter(t, "pileup.c", "-O2"), sleepers)), filepath.Join(t.TempDir(), "trace")
			target.do("go")
			w := attach(t, target, "--record", trace)
			w.await(event.PhaseStart)
			target.do("hold")
			idle := w.await(event.Idle)
			// The thread that took the order has run too, but the sleepers have not.
			if want := (event.Wait{Kind: "lock", Function: "update_account", Threads: 4}); len(idle.Waits) == 0 || idle.Waits[0] != want ||
				strings.Contains(event.WaitsText(idle.Waits), "stand_by") {
				t.Errorf("got %v, want %v", idle.Waits, want)
			}
			w.stop()
			for _, args := range [][]string{{"replay", "--min-phase", "75ms", "--format", "text"}, {"export", "--format", "folded", "--waits"}} {
				if out, err := phased(append(args, trace)...).Output(); err != nil || !bytes.Contains(out, []byte("update_account")) {
					t.Errorf("%s: %v: %s", args, err, out)
				}
			}
		})
	}
}

func TestTargetThatNeverRanShowsAllThreads(t *testing.T) {
	target := start(t, exec.Command(compileWaiter(t, "pileup.c", "-O2"), "100"))
	target.do("hold")
	got := attach(t, target).await(event.Idle).Waits
	if want := "4 on lock in update_account, 100 on other in stand_by, 1 on network in main"; event.WaitsText(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestRulesOnWaiting(t *testing.T) {
	program := compileWaiter(t, "pileup.c", "-O2")
	s := serve(t, "targets: [{name: app, match: {exe: "+program+"}}]\n"+`rules:
- {when: {waiting: Lock, idle: true}, run: [sh, -c, "echo hung >> DIR/done"], undo: [sh, -c, "echo freed >> DIR/done"]}
- {when: {waiting: sleep}, run: [sh, -c, "echo slow >> DIR/slow"]}
- {when: {waiting: disk}, run: [sh, -c, "echo wrong >> DIR/done"]}
`)
	target := start(t, exec.Command(program, "0"))
	eventually(t, "the rule on sleep has run", func() bool { return s.read("slow") != "" })
	target.do("hold")
	s.awaitDone(t, "hung")
	target.do("go")
	s.awaitDone(t, "hung freed")
	s.stop()
}
