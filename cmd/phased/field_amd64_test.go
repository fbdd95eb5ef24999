package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"phased/test/needs"
	"phased/word"
	"phased/word/profile"
)

// Two loops for the target to generate. The second runs through the addresses of the first.
const (
	shortLoop = "jit b900400000" + "ffc9" + "75fc" + "c3"                            // mov $0x4000, %ecx; dec %ecx; jnz; ret
	longLoop  = "jit b900400000" + "9090" + "9090" + "9090" + "ffc9" + "75f6" + "c3" // the same with six nops

	shortBranch, longBranch = 7, 13 // their offsets

	unnamedJIT = "[jit]+0x70000000"
)

func perfMapLine(name string) []byte { return []byte("70000000 100 " + name + "\n") }

func monotonic(t *testing.T) time.Duration {
	var now unix.Timespec
	check(t, unix.ClockGettime(unix.CLOCK_MONOTONIC, &now))
	return time.Duration(now.Nano())
}

// recordAhead looks ahead in a target, and returns the path of the growing trace.
func recordAhead(t *testing.T, target *program) string {
	needs.Root(t)
	path := filepath.Join(t.TempDir(), "trace")
	attach(t, target, "--source", "lookahead", fastRate, "--record", path)
	return path
}

// awaitSamples waits until a trace has a hundred samples of some kind.
func awaitSamples(t *testing.T, trace, kind string, matches func(*profile.Sample, *word.Table) bool) {
	t.Helper()
	eventually(t, "there are samples "+kind, func() bool {
		found := 0
		eachSample(t, trace, func(s *profile.Sample, methods *word.Table) {
			if matches(s, methods) {
				found++
			}
		})
		return found >= 100
	})
}

// The reader is stopped, so only the kernel can have turned look-ahead off.
func TestLookAheadStopsBeforeADeviceIsMapped(t *testing.T) {
	node, app := deviceNode(t), built(t, "cc", "-O1", "-pthread", "testdata/mapper.c")
	for order, isDevice := range map[string]bool{
		"inside " + node: true, "writable " + node: true, "child " + node: true, "inside " + app: false, "writable /dev/zero": false,
	} {
		target, trace := start(t, exec.Command(app)), filepath.Join(t.TempDir(), "trace")
		w := attach(t, target, "--source", "lookahead", fastRate, "--record", trace)
		awaitSamples(t, trace, "with directions", func(s *profile.Sample, _ *word.Table) bool { return s.Directed })
		check(t, w.cmd.Process.Signal(syscall.SIGSTOP))
		target.do(order)
		mapped, before := monotonic(t), cpuTime(t, target)
		eventually(t, "it has run on", func() bool { return cpuTime(t, target)-before > 100*time.Millisecond })
		check(t, w.cmd.Process.Signal(syscall.SIGCONT))
		w.stop()
		check(t, target.Process.Kill())
		ahead := 0
		eachSample(t, trace, func(s *profile.Sample, _ *word.Table) {
			if s.Time > mapped && s.Directed {
				ahead++
			}
		})
		if isDevice != (ahead == 0) {
			t.Errorf("%s: looked ahead %d times after the mapping", order, ahead)
		}
	}
}

func TestMappedDeviceIsNeverRead(t *testing.T) {
	node := deviceNode(t)
	target := startTarget(t, "worker", "job alpha")
	before := recordAhead(t, target)
	awaitSamples(t, before, "with directions", func(s *profile.Sample, _ *word.Table) bool { return s.Directed })
	target.do("map " + node)
	mapped := monotonic(t)
	after := recordAhead(t, target)
	target.do("fork beta")
	for _, trace := range []string{before, after} {
		awaitSamples(t, trace, "of the child", func(s *profile.Sample, methods *word.Table) bool {
			if s.Time > mapped && s.Directed {
				t.Fatalf("looked ahead %v after the mapping", s.Time-mapped)
			}
			return methods.Method(s.At.Method()).Function == "beta"
		})
	}
}

func TestJITWithAndWithoutAPerfMap(t *testing.T) {
	eachUser(t, func(t *testing.T, as user) {
		target := start(t, as(exec.Command(compile(t, "target"))))
		target.do("worker", shortLoop)
		w := as.attach(t, target)
		w.expectPhase(unnamedJIT, "[jit]")
		w.stop()

		perfMap := put(t, "/tmp/perf-"+target.pid()+".map", perfMapLine("first one"))
		defer os.Remove(perfMap)
		w = as.attach(t, target)
		w.expectPhase("first one", "[jit]")
		put(t, perfMap, append(contents(t, perfMap), perfMapLine("second")...))
		target.do(longLoop)
		w.expectPhase("second", "[jit]")
		w.stop()
	})
}

func TestRewrittenCodeGivesNoStaleBranch(t *testing.T) {
	target := startTarget(t, "worker")
	trace := recordAhead(t, target)
	for _, loop := range []struct {
		order  string
		branch uint16
	}{{shortLoop, shortBranch}, {longLoop, longBranch}, {shortLoop, shortBranch}} {
		target.do(loop.order)
		written := monotonic(t)
		awaitSamples(t, trace, "with branches of the new code", func(s *profile.Sample, methods *word.Table) (found bool) {
			for _, w := range s.Words {
				if s.Time > written && s.Directed && methods.Method(w.Method()).Object == "[jit]" {
					if found = true; w.Offset() != loop.branch {
						t.Fatalf("a branch at %d, where the only one is at %d", w.Offset(), loop.branch)
					}
				}
			}
			return found
		})
	}
}

func TestPerfMapsOfAContainer(t *testing.T) {
	outside := put(t, filepath.Join(t.TempDir(), "map"), perfMapLine("outside"))
	for name, c := range map[string]struct {
		function string
		create   func(path string) error
	}{
		"cut short": {"whole", func(path string) error {
			return os.WriteFile(path, append(perfMapLine("whole"), "70000000 100 tor"...), 0o600)
		}},
		"huge": {"last", func(path string) error {
			file, err := os.Create(path)
			if err == nil {
				defer file.Close()
				_, err = file.WriteAt(append([]byte("\n"), perfMapLine("last")...), 1<<40)
			}
			return err
		}},
		"FIFO":          {unnamedJIT, func(path string) error { return unix.Mkfifo(path, 0o600) }},
		"absolute link": {unnamedJIT, func(path string) error { return os.Symlink(outside, path) }},
		"relative link": {unnamedJIT, func(path string) error { return os.Symlink(strings.Repeat("../", 20)+outside, path) }},
	} {
		t.Run(name, func(t *testing.T) {
			root := openFolder(t)
			put(t, root+"/app", contents(t, compile(t, "static", "-static", "-Wl,--build-id=0x12345678")))
			check(t, os.Mkdir(root+"/tmp", 0o755))
			check(t, c.create(root+"/tmp/perf-1.map"))
			target := contain(t, root)
			target.do("worker", shortLoop)
			w := attach(t, target, fastRate)
			w.expectPhase(c.function, "[jit]")
			w.stopWithinMemory()
		})
	}
}

func TestTargetOf32BitsGivesSites(t *testing.T) {
	app := built(t, "cc", "-m32", "-O1", "-static", "-nostdlib", "-fno-pie", "testdata/spin/bare.c")
	w := attach(t, start(t, exec.Command(app)), fastRate)
	w.expectPhase("total", "app")
	if last := w.stop(); w.events[0].Source != "lbr" && last.SiteWords != last.Words {
		t.Errorf("got %v", last)
	}
}

func TestLongFunctionKeepsItsSitesApart(t *testing.T) {
	target := start(t, exec.Command(built(t, "cc", "-static", "-nostdlib", "testdata/spin/long.s")))
	trace := recordAhead(t, target)
	for part := range 2 {
		awaitSamples(t, trace, fmt.Sprint("in part ", part), func(s *profile.Sample, methods *word.Table) bool {
			m := methods.Method(s.Words[0].Method())
			return m.Function == "_start" && m.Part == part && s.Words[0].Offset() == shortBranch
		})
	}
}

func TestMoreFunctionsThanNumbers(t *testing.T) {
	target := startTarget(t, "worker", "load "+built(t, "cc", "-shared", "testdata/many.s"))
	trace := filepath.Join(t.TempDir(), "trace")
	w := attach(t, target, "--source", "site", "--rate", "20000", "--record", trace)
	functions := map[string]uint64{}
	for seen := 0; len(functions) < 1<<16+2000; seen = len(functions) {
		eventually(t, "more functions are sampled", func() bool {
			time.Sleep(time.Second) // reading the trace competes with the target
			eachSample(t, trace, func(s *profile.Sample, methods *word.Table) {
				if m := methods.Method(s.At.Method()); m.Object == "app" && m.Function[0] == 'f' {
					functions[m.Function] = m.Start
				}
			})
			return len(functions) > seen
		})
	}
	target.do("job alpha")
	w.expectPhase("alpha", "target")
	w.stopWithinMemory()

	firsts := map[uint64]bool{}
	for name, start := range functions {
		var index uint64
		_, err := fmt.Sscanf(name, "f%d", &index)
		check(t, err)
		firsts[start-4*index] = true
	}
	if len(firsts) != 1 {
		t.Error("some names and addresses do not match")
	}
}
