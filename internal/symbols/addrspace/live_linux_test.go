package addrspace

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"phased/internal/proc"
	"phased/test/needs"
	"phased/word"
)

// A target is testdata/target.c, running.
type target struct {
	pid, innerPID     int
	small, large, jit uint64
	mappings          []Mapping
	stop              func()
}

func build(t testing.TB, flags ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a target")
	flags = append(flags, "-pthread", "-o", path, "testdata/target.c")
	if out, err := exec.Command(needs.Program(t, "cc"), flags...).CombinedOutput(); err != nil {
		t.Fatalf("cc: %v\n%s", err, out)
	}
	return path
}

func start(t testing.TB, cmd *exec.Cmd) *target {
	t.Helper()
	input, err := cmd.StdinPipe()
	check(t, err)
	output, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	p := &target{pid: cmd.Process.Pid, stop: sync.OnceFunc(func() {
		check(t, input.Close())
		check(t, cmd.Wait())
	})}
	t.Cleanup(p.stop)
	_, err = fmt.Fscanln(output, &p.innerPID, &p.small, &p.large, &p.jit)
	check(t, err)

	threads, err := procfs.AllThreads(p.pid)
	check(t, err)
	for _, thread := range threads {
		if thread.PID != p.pid {
			p.mappings = codeOf(t, thread)
		}
	}
	return p
}

func codeOf(t testing.TB, process procfs.Proc) (code []Mapping) {
	t.Helper()
	code, _, err := ReadMaps(process.PID)
	check(t, err)
	return code
}

func (p *target) mapInto(s *Space) *Space {
	for _, m := range p.mappings {
		s.Map(m)
	}
	return s
}

func (p *target) space(t testing.TB) *Space { return p.mapInto(newSpace(t, Live(p.pid))) }

func TestLiveProcess(t *testing.T) {
	for _, layout := range []string{"-pie", "-no-pie", "-static"} {
		t.Run(layout, func(t *testing.T) {
			path := build(t, layout, "-Wl,--build-id=0xabcdef01")
			p := start(t, exec.Command(path))
			s := p.space(t)
			if s.Machine() == elf.EM_NONE || s.Volatile(p.small) || !s.Volatile(p.jit) {
				t.Error("the kinds of code are mistaken")
			}
			got := method(s, p.large+word.MethodSize+8)
			want := word.Method{Function: "large", Object: "a target", Path: path, BuildID: "abcdef01", Start: got.Start, Part: 1}
			if got != want || s.Word(p.large+word.MethodSize+8).Offset() != 8 || method(s, p.large+8).Part != 0 {
				t.Errorf("got %+v, want %+v", got, want)
			}
			if start, end, ok := s.Function(p.large + 9); start != p.large || end < start+40000 || !ok {
				t.Errorf("bounds %#x-%#x, %v", start, end, ok)
			}
			again := start(t, exec.Command(path))
			if again.mapInto(New(s.table, s.objects, Live(again.pid), s.chain.limiter)).Word(again.small) != s.Word(p.small) {
				t.Error("a second run has other words")
			}

			inMemory, inFile := make([]byte, 64), make([]byte, 64)
			if s.Read(p.jit, inMemory[:4]) != 4 || string(inMemory[:4]) != "code" || s.Read(p.jit+1<<16-3, inMemory) != 3 {
				t.Error("cannot read the JIT's code")
			}
			s.Read(p.small, inMemory)
			p.stop()
			if s.Read(p.small, inFile) != len(inFile) || !bytes.Equal(inMemory, inFile) || s.Read(p.jit, inFile) != 0 {
				t.Errorf("the file has %x, memory had %x", inFile, inMemory)
			}
		})
	}
}

func TestStrippedProgram(t *testing.T) {
	p := start(t, exec.Command(build(t, "-s")))
	s := p.space(t)
	expectName(t, s, p.small+1, fmt.Sprintf("a target+%#x", p.small-s.regionAt(p.small).bias()))
}

func TestVDSO(t *testing.T) {
	s := start(t, exec.Command(build(t))).space(t)
	for _, r := range s.regions {
		for at := r.Start; r.backing == vdso && at < r.End; at += 4 {
			if m := method(s, at); m.Object == "[vdso]" && m.Function[0] != '[' {
				return
			}
		}
	}
	t.Error("no function in the vDSO has a name")
}

func TestReplacedProgram(t *testing.T) {
	path := build(t)
	p := start(t, exec.Command(path))
	early, late := p.space(t), p.space(t)
	check(t, os.Rename(build(t, "-Dsmall=impostor"), path))
	expectName(t, early, p.small, "small")
	p.stop()
	if _, _, ok := late.Function(p.small); ok {
		t.Errorf("named %s from the wrong file", method(late, p.small).Function)
	}
}

func TestProgramInMemfd(t *testing.T) {
	program, err := os.ReadFile(build(t))
	check(t, err)
	fd, err := unix.MemfdCreate("program", unix.MFD_CLOEXEC)
	check(t, err)
	file := os.NewFile(uintptr(fd), "program")
	_, err = file.Write(program)
	check(t, err)
	readOnly, err := os.Open(fmt.Sprintf("/proc/self/fd/%d", fd))
	check(t, err)
	check(t, file.Close())
	p := start(t, exec.Command(fmt.Sprintf("/proc/self/fd/%d", readOnly.Fd())))
	check(t, readOnly.Close())
	s := p.space(t)
	if s.Volatile(p.small) {
		t.Error("a program is taken for a JIT's heap")
	}
	expectName(t, s, p.small, "small")
}

func TestChildThatHasEnded(t *testing.T) {
	p := start(t, exec.Command(build(t)))
	p.stop()
	child := newSpace(t, Live(os.Getpid())).Fork(Live(p.pid))
	child.Exec()
	expectName(t, p.mapInto(child), p.small, "small")
}

func TestFirstThreadHasEnded(t *testing.T) {
	p := start(t, exec.Command(build(t), "alone"))
	for stat, err := proc.Stat(p.pid); stat.State != "Z"; stat, err = proc.Stat(p.pid) {
		check(t, err)
		time.Sleep(time.Millisecond)
	}
	s := p.space(t)
	expectName(t, s, p.small, "small")
	if s.Read(p.jit, make([]byte, 4)) != 4 {
		t.Error("cannot read memory")
	}
}

func TestReusedPID(t *testing.T) {
	p := start(t, exec.Command(build(t)))
	if earlier := (&live{pid: p.pid, thread: p.pid, started: 1}); earlier.ReadMemory(p.jit, make([]byte, 4)) != 0 {
		t.Error("read a stranger's memory")
	}
}

func TestContainer(t *testing.T) {
	needs.Root(t)
	root := filepath.Dir(build(t, "-static"))
	cmd := exec.Command("/a target")
	cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: root, Cloneflags: unix.CLONE_NEWPID | unix.CLONE_NEWNS}
	p := start(t, cmd)
	perfMap := filepath.Join(root, fmt.Sprintf("tmp/perf-%d.map", p.innerPID))
	check(t, os.Mkdir(filepath.Dir(perfMap), 0o700))
	check(t, os.WriteFile(perfMap, fmt.Appendf(nil, "%x 10 compiled\n", p.jit), 0o600))
	expectName(t, p.space(t), p.small, "small")
	expectName(t, p.space(t), p.jit, "compiled")

	check(t, os.Chown(perfMap, 12345, 12345))
	expectName(t, p.space(t), p.jit, fmt.Sprintf("[jit]+%#x", p.jit))
}

func TestOpenInRoot(t *testing.T) {
	root, outside := t.TempDir(), filepath.Join(t.TempDir(), "outside")
	check(t, os.WriteFile(outside, nil, 0o600))
	check(t, os.WriteFile(filepath.Join(root, "inside"), nil, 0o600))
	check(t, os.Symlink("/inside", filepath.Join(root, "link")))
	check(t, os.Symlink(outside, filepath.Join(root, "escape")))
	check(t, unix.Mkfifo(filepath.Join(root, "fifo"), 0o600))
	for path, want := range map[string]bool{
		"/link": true, "/../inside": true, "/escape": false, "/../../../../.." + outside: false, "/fifo": false, "/": false,
	} {
		file, err := OpenInRoot(root, path)
		if (err == nil) != want {
			t.Errorf("%s: error %v, want success to be %v", path, err, want)
		}
		if err == nil {
			check(t, file.Close())
		}
	}
}

func TestNoDescriptorIsLeft(t *testing.T) {
	p := start(t, exec.Command(build(t)))
	descriptors := func() int {
		entries, err := os.ReadDir("/proc/self/fd")
		check(t, err)
		return len(entries)
	}
	before, s := descriptors(), p.space(t)
	for range 3 {
		for _, m := range p.mappings {
			s.Fork(Live(p.pid)).Word(m.Start)
		}
		expectName(t, s.Fork(Live(p.pid)), p.small, "small")
		s.Function(p.small)
		s.objects.Close() // the next round must open the files again
	}
	if after := descriptors(); after != before {
		t.Errorf("%d descriptors became %d", before, after)
	}
}

func BenchmarkWord(b *testing.B) {
	p := start(b, exec.Command(build(b)))
	s := p.space(b)
	s.Word(p.large)
	b.Run("hit", func(b *testing.B) {
		b.ReportAllocs()
		for n := uint64(0); b.Loop(); n++ {
			s.Word(p.large + n%256*13)
		}
	})
	b.Run("miss", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			s.words.slot(p.large).version = 0
			s.Word(p.large)
		}
	})
}

func BenchmarkFork(b *testing.B) {
	p := start(b, exec.Command(build(b)))
	for s := p.space(b); b.Loop(); {
		s.Fork(Live(p.pid))
	}
}
