package main

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cilium/ebpf"

	"phased/event"
	"phased/test/needs"
)

func TestAttachFindsPhasesAndKnowsThemAgain(t *testing.T) {
	target := startTarget(t, "worker", "job alpha")
	w := attach(t, target)
	alpha := w.awaitPhase("alpha")
	target.do("job beta")
	beta := w.awaitPhase("beta")
	target.do("job alpha")
	again := w.awaitPhase("alpha")
	if beta.Phase == alpha.Phase || again.Phase != alpha.Phase || again.Seen != 2 || again.Previous != beta.Phase {
		t.Errorf("wrong ids:\n%s", describe(w.events))
	}
	if beta.Label != "beta" || beta.Top[0].Object != "target" || !beta.Since.Before(beta.Time.Time) {
		t.Errorf("beta is described as %+v", beta)
	}
	target.do("exit")
	events := w.finish()
	if last := events[len(events)-1]; last.Kind != event.Detach || last.Reason != "exited" || last.Samples == 0 {
		t.Errorf("the last event is %v", last)
	}
}

func TestLookaheadGivesDirections(t *testing.T) {
	needs.Root(t)
	w := attach(t, startTarget(t, "worker", "job alpha"), "--source", "lookahead", "--rate", "1000", "--duration", "2s")
	events := w.finish()
	first, last := events[0], events[len(events)-1]
	if first.Source != "lookahead" || first.Transport != "bpf" || last.Reason != "duration" {
		t.Errorf("wrong ends:\n%s", describe(events))
	}
	if last.SiteWords > last.Samples/4 || last.Words < 10*last.Samples {
		t.Errorf("look-ahead fell short: %v", last)
	}
}

func TestSiteWordsHaveNoDirection(t *testing.T) {
	w := attach(t, startTarget(t, "worker", "job alpha"), "--source", "site")
	w.awaitPhase("alpha")
	if last := w.stop(); last.Words != last.Samples || last.SiteWords != last.Words || last.Reason != "signal" {
		t.Errorf("got %v", last)
	}
}

func TestPaperDetectorRunsLive(t *testing.T) {
	target := startTarget(t, "worker", "job alpha")
	w := attach(t, target, "--detector", "paper", "--chunk-size", "200", "--threshold", "0.6")
	w.awaitPhase("alpha")
	target.do("job beta")
	w.awaitPhase("beta")
	w.stop()
}

// eachTransport runs a test with BPF, and as an ordinary user with perf rings.
func eachTransport(t *testing.T, test func(t *testing.T, target *program, attach func(flags ...string) *reporter)) {
	for _, transport := range []string{"bpf", "perf"} {
		t.Run(transport, func(t *testing.T) {
			needs.PerfEvents(t)
			as := unprivileged
			if transport == "bpf" {
				needs.Root(t)
				as = func(cmd *exec.Cmd) *exec.Cmd { return cmd }
			}
			target := start(t, as(exec.Command(compile(t, "target"))))
			test(t, target, func(flags ...string) *reporter {
				w := watch(t, as(phased(append([]string{"attach", "-p", target.pid()}, flags...)...)))
				if got := w.await(event.Attach).Transport; got != transport {
					t.Fatalf("the transport is %s", got)
				}
				return w
			})
		})
	}
}

func TestFollowsWhatComesLater(t *testing.T) {
	one, two := compile(t, "one.so", "-shared", "-fPIC", "-DPLUGIN=plugin_one"), compile(t, "two.so", "-shared", "-fPIC", "-DPLUGIN=plugin_two")
	other := compile(t, "other", "-Dalpha=other_alpha")
	eachTransport(t, func(t *testing.T, target *program, attach func(...string) *reporter) {
		target.do("job alpha")
		w := attach()
		target.do("worker")
		w.awaitPhase("alpha")
		target.do("load " + one)
		w.awaitPhase("plugin_one")
		target.do("load " + two) // most likely at the same address
		w.awaitPhase("plugin_two")
		target.do("exec "+other, "worker", "job alpha")
		if e := w.awaitPhase("other_alpha"); e.Top[0].Object != "other" {
			t.Errorf("after exec: %v", e)
		}
		target.do("job rest", "fork beta")
		w.awaitPhase("beta")
		w.stop()
	})
}

func TestFindsDescendantsThatExist(t *testing.T) {
	eachTransport(t, func(_ *testing.T, target *program, attach func(...string) *reporter) {
		target.do("fork gamma")
		w := attach()
		w.awaitPhase("gamma")
		w.stop()
	})
}

func TestShortLivedThreadsAndChildren(t *testing.T) {
	eachTransport(t, func(_ *testing.T, target *program, attach func(...string) *reporter) {
		target.do("worker", "job threads alpha")
		w := attach("--overhead", "20%") // the perf ring misses a thread that lives for less than a period
		w.awaitPhase("alpha")
		target.do("job children beta")
		w.awaitPhase("beta")
		w.stop()
	})
}

func TestFirstThreadMayExit(t *testing.T) {
	eachTransport(t, func(_ *testing.T, target *program, attach func(...string) *reporter) {
		target.do("worker", "job alpha")
		before := attach()
		before.awaitPhase("alpha")
		target.do("leave", "job beta")
		before.awaitPhase("beta")
		if os.Geteuid() == 0 && before.events[0].Transport == "bpf" {
			attach().awaitPhase("beta")
		}
		target.do("exit")
		before.finish()
	})
}

func TestThreadPattern(t *testing.T) {
	eachTransport(t, func(t *testing.T, target *program, attach func(...string) *reporter) {
		target.do("worker serve alpha")
		w := attach("--thread", "compact*")
		w.await(event.Idle)
		target.do("worker compact-1 beta")
		if e := w.await(event.PhaseStart); e.Top[0].Function != "beta" || e.Top[0].Share < 0.9 {
			t.Errorf("other threads were sampled: %+v", e.Top)
		}
		w.stop()
	})
}

func TestIdleComesFromCPUTime(t *testing.T) {
	eachTransport(t, func(t *testing.T, target *program, attach func(...string) *reporter) {
		target.do("worker", "pause 0", "job lightly alpha")
		w := attach()
		first := w.awaitPhase("alpha")
		target.do("job rest")
		w.await(event.Idle)
		target.do("pause 38000", "job lightly alpha")
		if e := w.awaitPhase("alpha"); e.Phase != first.Phase {
			t.Errorf("at a twentieth of the load it is another phase:\n%s", describe(w.events))
		}
		check(t, target.Process.Signal(syscall.SIGSTOP))
		w.await(event.Idle)
		w.stop()
	})
}

func TestSystemCallsAreNotIdleness(t *testing.T) {
	eachTransport(t, func(t *testing.T, target *program, attach func(...string) *reporter) {
		target.do("worker", "job kernel")
		if events := attach("--duration", "2s").finish(); len(ofKind(events, event.Idle)) > 0 {
			t.Errorf("idle in the kernel:\n%s", describe(events))
		}
	})
}

func TestPhaseEndHasResources(t *testing.T) {
	target := startTarget(t, "worker", "job alpha")
	ends := ofKind(attach(t, target, "--duration", "1500ms").finish(), event.PhaseEnd)
	if len(ends) != 1 || ends[0].Resources == nil {
		t.Fatalf("got:\n%s", describe(ends))
	}
	if e := ends[0]; e.Cores < 0.1 || e.Cores > 1.1 || *e.KernelShare > 0.5 || e.DurationMS < 500 {
		t.Errorf("one busy thread: %v", e)
	}
}

func TestManyThreadsTakeFewDescriptors(t *testing.T) {
	needs.Root(t)
	target := startTarget(t, "sleepers 2000", "worker", "job alpha")
	w := attach(t, target)
	w.awaitPhase("alpha")
	open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", w.cmd.Process.Pid))
	check(t, err)
	if len(open) > 1000 {
		t.Errorf("%d descriptors are open", len(open))
	}
	w.stop()
}

func TestThreadIDAttachesToItsProcess(t *testing.T) {
	needs.PerfEvents(t)
	target := startTarget(t, "worker", "job alpha")
	threads, err := os.ReadDir("/proc/" + target.pid() + "/task")
	check(t, err)
	for _, thread := range threads {
		events := watch(t, phased("attach", "-p", thread.Name(), "--duration", "1ms")).finish()
		if events[0].PID != target.Process.Pid {
			t.Errorf("thread %s gave pid %d", thread.Name(), events[0].PID)
		}
	}
}

// bpfObjects lists the programs and maps that a process holds.
func bpfObjects(t *testing.T, pid int) (programs []ebpf.ProgramID, maps []ebpf.MapID) {
	infos, err := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", pid))
	check(t, err)
	for _, info := range infos {
		text, _ := os.ReadFile(info)
		for line := range strings.Lines(string(text)) {
			key, value, _ := strings.Cut(strings.TrimSpace(line), ":\t")
			switch id, _ := strconv.Atoi(value); key {
			case "prog_id":
				programs = append(programs, ebpf.ProgramID(id))
			case "map_id":
				maps = append(maps, ebpf.MapID(id))
			}
		}
	}
	return programs, maps
}

func TestKillLeavesNothingBehind(t *testing.T) {
	needs.Root(t)
	target := startTarget(t, "worker", "job alpha")
	w := attach(t, target)
	w.awaitPhase("alpha")
	programs, maps := bpfObjects(t, w.cmd.Process.Pid)
	if len(programs) == 0 || len(maps) == 0 {
		t.Fatal("found no BPF objects")
	}
	check(t, w.cmd.Process.Kill())
	for _, id := range programs {
		eventually(t, "the programs are unloaded", func() bool {
			program, err := ebpf.NewProgramFromID(id)
			return err != nil || program.Close() != nil
		})
	}
	for _, id := range maps {
		eventually(t, "the maps are freed", func() bool {
			held, err := ebpf.NewMapFromID(id)
			return err != nil || held.Close() != nil
		})
	}
	target.do("job beta")
}

func TestStoppedReaderGetsAGap(t *testing.T) {
	eachTransport(t, func(t *testing.T, target *program, attach func(...string) *reporter) {
		target.do("worker", "worker", "job alpha")
		w := attach("--rate", "20000")
		w.awaitPhase("alpha")
		check(t, w.cmd.Process.Signal(syscall.SIGSTOP))
		used := cpuTime(t, target)
		eventually(t, "the ring overflows", func() bool { return cpuTime(t, target)-used > 2*time.Second })
		check(t, w.cmd.Process.Signal(syscall.SIGCONT))
		end := w.await(event.PhaseEnd)
		before, gap := ofKind(w.events, event.PhaseStart)[0], w.await(event.Gap)
		if gap.Lost == 0 { // a perf ring counts its loss later
			w.until("a count of the loss", func(e event.Event) bool { return e.Lost > 0 })
		}
		if gap.Reason != "ring full" {
			t.Errorf("got %v", gap)
		}
		after := w.awaitPhase("alpha")
		if after.Phase != before.Phase {
			t.Errorf("a phase was invented:\n%s", describe(w.events))
		}
		if gap.Since.Sub(before.Since.Time).Milliseconds() < end.DurationMS-1 || after.Since.Before(gap.Time.Time) {
			t.Errorf("the gap is part of a phase:\n%s", describe(w.events))
		}
	})
}

func TestSocketClientGetsThePresentState(t *testing.T) {
	needs.PerfEvents(t)
	dir := t.TempDir()
	socket, log := filepath.Join(dir, "s"), filepath.Join(dir, "log")
	target := startTarget(t, "worker", "job alpha")
	w := watch(t, phased("attach", "-p", target.pid(), "--socket", socket, "-o", log))
	eventually(t, "a phase is logged", func() bool {
		text, _ := os.ReadFile(log)
		return strings.Contains(string(text), "phase_start")
	})
	if info, err := os.Stat(socket); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the socket is %v, %v", info, err)
	}
	conn, err := net.Dial("unix", socket)
	check(t, err)
	client := follow(t, conn)
	if !client.await(event.Attach).Replayed || !client.awaitPhase("alpha").Replayed {
		t.Errorf("the state is not marked:\n%s", describe(client.events))
	}
	target.do("job beta")
	if client.awaitPhase("beta").Replayed {
		t.Error("a new event is marked as replayed")
	}
	target.do("exit")
	client.await(event.Detach)
	client.rest()
	if events := w.finish(); len(events) > 0 {
		t.Errorf("standard output has events:\n%s", describe(events))
	}
	if _, err := os.Stat(socket); err == nil {
		t.Error("the socket was left behind")
	}
}

func TestClosedPipeEndsQuietly(t *testing.T) {
	needs.PerfEvents(t)
	cmd := phased("attach", "-p", startTarget(t).pid())
	stderr := new(lockedBuffer)
	cmd.Stderr = stderr
	out, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	_, err = bufio.NewReader(out).ReadString('\n')
	check(t, err)
	check(t, out.Close())
	if err := cmd.Wait(); err != nil || stderr.String() != "" {
		t.Errorf("got %v and %q", err, stderr)
	}
}
