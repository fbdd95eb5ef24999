package main

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"phased/event"
	"phased/test/needs"
)

func TestLinkersAndLanguages(t *testing.T) {
	needs.PerfEvents(t)
	for name, c := range map[string]struct {
		function string
		build    []string
	}{
		"static":  {"alpha", []string{"cc", "-O1", "-static", "testdata/target.c"}},
		"non-PIE": {"alpha", []string{"cc", "-O1", "-no-pie", "testdata/target.c"}},
		"lld":     {"alpha", []string{"cc", "-O1", "-fuse-ld=lld", "testdata/target.c"}},
		"C++":     {"shop::Cart<unsigned int>::total", []string{"g++", "-O1", "testdata/spin/spin.cc"}},
		"Rust":    {"spin::shop::total", []string{"rustc", "-Copt-level=1", "testdata/spin/spin.rs"}},
	} {
		t.Run(name, func(t *testing.T) {
			if name == "lld" {
				needs.Program(t, "ld.lld")
			}
			target := start(t, exec.Command(built(t, c.build[0], c.build[1:]...)))
			if c.function == "alpha" {
				target.do("worker", "job alpha")
			}
			attach(t, target, fastRate).expectPhase(c.function, "app")
		})
	}
}

func TestStrippedGo(t *testing.T) {
	app := filepath.Join(t.TempDir(), "app")
	tool(t, "go", "build", "-ldflags=-s -w", "-o", app, "testdata/spin/spin.go")
	attach(t, start(t, exec.Command(app)), fastRate).expectPhase("main.total", "app")
}

// nameless returns what a function of a position-independent "app" is called once it has no symbol.
func nameless(t *testing.T, path, function string) string {
	file, err := elf.Open(path)
	check(t, err)
	defer file.Close()
	symbols, err := file.Symbols()
	check(t, err)
	symbol := symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == function })]
	text := file.Sections[symbol.Section]
	return fmt.Sprintf("app+%#x", symbol.Value-text.Addr+text.Offset)
}

func TestStrippedCAndItsDebugFile(t *testing.T) {
	whole, app := compile(t, "target"), filepath.Join(openFolder(t), "app")
	tool(t, "objcopy", "--only-keep-debug", whole, app+".debug")
	tool(t, "objcopy", "--strip-all", "--add-gnu-debuglink", app+".debug", whole, app)
	target := start(t, exec.Command(app))
	target.do("worker", "job alpha")
	attach(t, target, fastRate).expectPhase("alpha", "app")
	check(t, os.Remove(app+".debug"))
	attach(t, target, fastRate).expectPhase(nameless(t, whole, "alpha"), "app")
}

func TestProgramThatIsNoLongerOnDisk(t *testing.T) {
	mapped, other := contents(t, compile(t, "target")), contents(t, compile(t, "other", "-Dalpha=other_alpha"))
	eachUser(t, func(t *testing.T, as user) {
		app := put(t, filepath.Join(openFolder(t), "app"), mapped)
		target := start(t, as(exec.Command(app)))
		target.do("worker", "job alpha")
		check(t, os.Remove(app))
		as.attach(t, target).expectPhase("alpha", "app")
		put(t, app, other)
		as.attach(t, target).expectPhase("alpha", "app")
	})
}

func TestProgramInAMemfd(t *testing.T) {
	eachUser(t, func(t *testing.T, as user) {
		fd, err := unix.MemfdCreate("app", unix.MFD_CLOEXEC)
		check(t, err)
		memory := os.NewFile(uintptr(fd), "app")
		defer memory.Close()
		_, err = memory.Write(contents(t, compile(t, "target")))
		check(t, err)
		cmd := as(exec.Command("/proc/self/fd/3"))
		cmd.ExtraFiles = []*os.File{memory}
		target := start(t, cmd)
		target.do("worker", "job alpha")
		as.attach(t, target).expectPhase("alpha", "memfd:app")
	})
}

func TestPathsWithSpaces(t *testing.T) {
	eachUser(t, func(t *testing.T, as user) {
		for _, name := range []string{"my  app) R ", "two\nlines\t"} {
			app := put(t, filepath.Join(openFolder(t), "a folder", name), contents(t, compile(t, "target")))
			target := start(t, as(exec.Command(app)))
			target.do("worker", "job alpha")
			as.attach(t, target).expectPhase("alpha", name)
		}
	})
}

func TestOddNamesStayText(t *testing.T) {
	const odd = "a\"\n\x1b[2J\xff"
	app := filepath.Join(openFolder(t), "app")
	tool(t, "objcopy", "--redefine-sym", "alpha="+odd, compile(t, "target"), app)
	target := start(t, exec.Command(app))
	target.do("worker", "job alpha")
	attach(t, target, fastRate).expectPhase("a\"\n\x1b[2J\ufffd", "app")

	log := filepath.Join(t.TempDir(), "log")
	watch(t, phased("attach", "-p", target.pid(), fastRate, "--format", "text", "-o", log))
	eventually(t, "the name is logged in escapes", func() bool {
		text, _ := os.ReadFile(log)
		return bytes.Contains(text, []byte(`a"\n\x1b[2J\xff`))
	})
}

// The kernel runs a program without reading its sections, so they can say anything.
func TestDamagedSections(t *testing.T) {
	const sectionsAt, headerSize, sizeAt = 0x28, 64, 32
	whole := contents(t, compile(t, "target"))
	sections := int64(binary.LittleEndian.Uint64(whole[sectionsAt:]))
	huge := slices.Clone(whole)
	for header := range slices.Chunk(huge[sections:], headerSize) {
		binary.LittleEndian.PutUint64(header[sizeAt:], 1<<39)
	}
	for name, size := range map[string]int64{"cut short": sections + 100, "huge": 1 << 40} {
		t.Run(name, func(t *testing.T) {
			app := put(t, filepath.Join(openFolder(t), "app"), huge)
			check(t, os.Truncate(app, size))
			target := start(t, exec.Command(app))
			target.do("worker", "job alpha")
			w := attach(t, target, fastRate)
			if e := w.await(event.PhaseStart); e.Top[0].Object != "app" {
				t.Errorf("got %v", e)
			}
			w.stopWithinMemory()
		})
	}
}
