package addrspace

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
	"weak"

	"phased/internal/proc/stall"
	"phased/test/needs"
)

func TestMovedCode(t *testing.T) {
	program := filepath.Join(t.TempDir(), "mover")
	check(t, exec.Command(needs.Program(t, "cc"), "-o", program, "testdata/mover.c").Run())
	for _, memory := range []string{"anonymous", "memfd", filepath.Join(t.TempDir(), "XXXXXX")} {
		cmd := exec.Command(program, memory)
		input, err := cmd.StdinPipe()
		check(t, err)
		output, err := cmd.StdoutPipe()
		check(t, err)
		check(t, cmd.Start())
		t.Cleanup(func() { check(t, input.Close()); check(t, cmd.Wait()) })
		var moved uint64
		_, err = fmt.Fscanln(output, &moved)
		check(t, err)
		p := &target{pid: cmd.Process.Pid}
		p.mappings, _, err = ReadMaps(p.pid)
		check(t, err)

		attachedLate, attachedEarly := p.space(t), newSpace(t, Live(p.pid))
		whole := p.mappings[0]
		whole.End = moved + 1<<16
		attachedEarly.Map(whole)
		attachedEarly.moved.searched = true
		for _, s := range []*Space{attachedLate, p.mapInto(attachedEarly)} {
			if got := method(s, moved+8); got.Function != "moved" || got.Object != "mover" {
				t.Errorf("%s: the copy is %+v", memory, got)
			}
		}

		_, err = fmt.Fprintln(input)
		check(t, err)
		_, err = fmt.Fscanln(output, &moved)
		check(t, err)
		time.Sleep(comparisonTTL)
		for _, s := range []*Space{attachedLate, attachedEarly, p.space(t)} {
			if got := method(s, moved+8); got.Object == "mover" {
				t.Errorf("%s: other code is taken for %+v", memory, got)
			}
		}
	}
}

func isOpen(t *testing.T, path string) bool {
	links, err := filepath.Glob("/proc/self/fd/*")
	check(t, err)
	return slices.ContainsFunc(links, func(link string) bool {
		file, _ := os.Readlink(link)
		return strings.HasPrefix(file, path)
	})
}

func TestFileIsClosedWithItsLastMapping(t *testing.T) {
	path := build(t)
	p := start(t, exec.Command(path))
	for name, end := range map[string]func(*Space){
		"close": (*Space).Close, "exec": (*Space).Exec, "unmap": func(s *Space) { s.Unmap(0, 1<<62) },
	} {
		parent := p.space(t)
		expectName(t, parent, p.small, "small")
		child := parent.Fork(recorded(""))
		end(parent)
		expectName(t, child, p.large, "large")
		if end(child); isOpen(t, path) {
			t.Errorf("it is open after %s", name)
		}
	}
}

func TestSharedFileOutlivesTheTargetThatOpenedIt(t *testing.T) {
	p := start(t, exec.Command(build(t)))
	second := p.space(t)
	first := p.mapInto(New(second.table, second.objects, Live(p.pid), new(stall.Limiter)))
	expectName(t, first, p.small, "small")
	expectName(t, second, p.small, "small")

	release := make(chan bool)
	_, _ = stall.Call(first.chain.limiter, func() bool { return <-release }, func(bool) {})
	first.Word(p.large)
	expectName(t, second, p.large, "large")
	close(release)

	limiter := weak.Make(first.chain.limiter)
	first.Close()
	for tries := 0; limiter.Value() != nil; tries++ { // the call that was given up must end first
		if runtime.GC(); tries == 1000 {
			t.Fatal("the cache keeps its limiter")
		}
	}
	runtime.KeepAlive(second)
}

// A hidden process is one of this machine's that has changed its root or may no longer be read.
type hidden struct {
	recorded
	local
}

func TestProcessThatCannotBeLookedInto(t *testing.T) {
	p := start(t, exec.Command(build(t)))
	s, readable := p.mapInto(newSpace(t, hidden{local: new(live)})), p.space(t)
	expectName(t, s, p.small, "small")
	for _, r := range s.regions {
		for at := r.Start; r.backing == vdso && at < r.End; at += 64 {
			expectName(t, s, at, method(readable, at).Function)
		}
	}
}

func TestContainerCannotHaveTheHostsFilesOpened(t *testing.T) {
	needs.Root(t)
	path := build(t, "-static")
	cmd := exec.Command("/a target")
	cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: filepath.Dir(path), Cloneflags: syscall.CLONE_NEWNS}
	for file := range start(t, cmd).space(t).chain.OpenAll(path) {
		file.Close()
		t.Errorf("%s was opened", path)
	}
}

func TestLibrariesOfOneName(t *testing.T) {
	s := newSpace(t, recorded(""))
	s.Map(Mapping{Start: page, End: 2 * page, Path: "/a/plugin.so"})
	s.Map(Mapping{Start: 3 * page, End: 4 * page, Path: "/b/plugin.so"})
	expectName(t, s, page, "/a/plugin.so+0x0")
	expectName(t, s, 3*page, "/b/plugin.so+0x0")
}

func TestJavaOverloads(t *testing.T) {
	path := filepath.Join(t.TempDir(), "perf.map")
	check(t, os.WriteFile(path, []byte("1000 10 int a.B.f(int)\n1010 10 int a.B.f(long)\n1020 10 int a.B.g(int)\n1030 10 int a.B.g(int)\n"), 0o600))
	s := newSpace(t, recorded(path))
	s.Map(Mapping{Start: page, End: 2 * page})
	for i, want := range []string{"a.B.f(int)", "a.B.f(long)", "a.B.g", "a.B.g"} {
		expectName(t, s, page+16*uint64(i), want)
	}
}
