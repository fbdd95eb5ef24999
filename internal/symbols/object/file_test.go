package object

import (
	"debug/elf"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"phased/internal/proc/stall"
	"phased/test/needs"
)

// A directory serves as a Root.
type directory string

func (d directory) Open(path string) (*stall.File, error) {
	return stall.Unlimited.Open(func() (*os.File, error) { return os.Open(filepath.Join(string(d), path)) })
}

func (d directory) OpenAll(path string) iter.Seq[*stall.File] {
	return func(yield func(*stall.File) bool) {
		if file, err := d.Open(path); err == nil {
			yield(file)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t testing.TB, program string, args ...string) {
	t.Helper()
	if out, err := exec.Command(needs.Program(t, program), args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, out)
	}
}

func compile(t testing.TB, compiler, source, flags string) string {
	t.Helper()
	if strings.Contains(flags, "lld") {
		needs.Program(t, "ld.lld")
	}
	path := filepath.Join(t.TempDir(), "program")
	run(t, compiler, append(strings.Fields(flags), "-o", path, filepath.Join("testdata", source))...)
	return path
}

func compileC(t testing.TB, flags string) string {
	t.Helper()
	return compile(t, "clang", "functions.c", "-nostdlib -fasynchronous-unwind-tables "+flags)
}

func add(t testing.TB, cache *Cache, path string) *File {
	t.Helper()
	t.Cleanup(cache.Close)
	opened, err := directory("").Open(path)
	check(t, err)
	return cache.Add(opened)
}

// locate asks debug/elf where a symbol is in the file.
func locate(t testing.TB, path, symbol string) Function {
	t.Helper()
	file, err := elf.Open(path)
	check(t, err)
	defer func() { check(t, file.Close()) }()
	symbols, err := file.Symbols()
	check(t, err)
	for _, s := range symbols {
		if s.Name == symbol {
			text := file.Sections[s.Section]
			start := s.Value - text.Addr + text.Offset
			return Function{start, start + s.Size, symbol}
		}
	}
	t.Fatalf("%s has no %s", path, symbol)
	return Function{}
}

// expect checks that both ends of a function are found in it, and that it has the name.
func expect(t *testing.T, path string, root directory, want Function, name string) {
	t.Helper()
	file := add(t, NewCache(), path)
	want.Name = name
	for _, offset := range []uint64{want.Start, want.End - 1} {
		if got, _ := file.Function(offset, root, "/bin/program"); got != want {
			t.Errorf("at %#x: %+v, want %+v", offset, got, want)
		}
	}
}

func TestLayouts(t *testing.T) {
	for name, flags := range map[string]string{
		"PIE":     "-pie -fPIE",
		"non-PIE": "-no-pie",
		"static":  "-static",
		"lld":     "-fuse-ld=lld",
		"32-bit":  "-fuse-ld=lld --target=i386-linux-gnu",
		"arm64":   "-fuse-ld=lld --target=aarch64-linux-gnu",
	} {
		t.Run(name, func(t *testing.T) {
			path, root := compileC(t, flags), directory(t.TempDir())
			hidden, visible := locate(t, path, "hidden"), locate(t, path, "visible")
			expect(t, path, root, hidden, "hidden")
			expect(t, path, root, visible, "visible")
			stripped := compileC(t, flags+" -s")
			expect(t, stripped, root, hidden, "")
		})
	}
}

func TestStrippedLibrary(t *testing.T) {
	path, root := compileC(t, "-shared -fPIC"), directory(t.TempDir())
	hidden, visible := locate(t, path, "hidden"), locate(t, path, "visible")
	run(t, "strip", path)
	expect(t, path, root, visible, "visible")
	expect(t, path, root, hidden, "")

	data, err := os.ReadFile(path)
	check(t, err)
	clear(data[60:64]) // e_shnum and e_shstrndx
	check(t, os.WriteFile(path, data, 0o600))
	expect(t, path, root, hidden, "")
}

func TestDebugFile(t *testing.T) {
	for name, test := range map[string]struct{ buildID, place string }{
		"by build id":        {"0xabcdef01", "usr/lib/debug/.build-id/ab/cdef01.debug"},
		"by link":            {"0xabcdef01", "bin/.debug/program.debug"},
		"by link with a sum": {"none", "bin/program.debug"},
	} {
		t.Run(name, func(t *testing.T) {
			path, root := compileC(t, "-Wl,--build-id="+test.buildID), t.TempDir()
			hidden, debug := locate(t, path, "hidden"), filepath.Join(root, test.place)
			check(t, os.MkdirAll(filepath.Dir(debug), 0o700))
			run(t, "objcopy", "--only-keep-debug", path, debug)
			run(t, "objcopy", "--strip-all", "--add-gnu-debuglink="+debug, path)
			expect(t, path, directory(root), hidden, "hidden")

			run(t, "objcopy", "--only-keep-debug", compileC(t, "-Wl,--build-id=0x12345678"), debug)
			expect(t, path, directory(root), hidden, "")
		})
	}
}

func TestCPlusPlus(t *testing.T) {
	path, root := compile(t, "clang++", "names.cc", ""), directory(t.TempDir())
	expect(t, path, root, locate(t, path, "_ZN4shop4CartIiE5totalEiPKc"), "shop::Cart<int>::total")
	main := locate(t, path, "main") // its unwind record names a personality routine
	run(t, "strip", path)
	expect(t, path, root, main, "")
}

func TestStrippedGo(t *testing.T) {
	for name, test := range map[string]struct{ source, flags string }{
		"plain": {"hello.go", ""},
		"PIE":   {"hello.go", "-buildmode=pie"},
		"cgo":   {"cgo.go", "-buildmode=pie"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("CGO_ENABLED", "1")
			needs.Program(t, "gcc")
			path := compile(t, "go", test.source, "build "+test.flags)
			want := locate(t, path, "main.main")
			run(t, "strip", path)
			file := add(t, NewCache(), path)
			got, _ := file.Function(want.End-1, directory(t.TempDir()), path)
			if got.Name != want.Name || got.Start != want.Start || file.BuildID() == "" {
				t.Errorf("found %+v with build id %q, want %+v", got, file.BuildID(), want)
			}
		})
	}
}

func TestReadable(t *testing.T) {
	for symbol, want := range map[string]string{
		"_ZN4core3fmt5write17h0123456789abcdefE": "core::fmt::write",
		"_RNvCs1234_7mycrate3foo":                "mycrate::foo",
		"memcpy@@GLIBC_2.14":                     "memcpy",
		"runtime.memmove.abi0":                   "runtime.memmove",
		"_Z\xff\n":                               "_Z\xff\n",
		strings.Repeat("x", 999):                 strings.Repeat("x", MaxName),
	} {
		if got := readable(symbol); got != want {
			t.Errorf("readable(%q) = %q, want %q", symbol, got, want)
		}
	}
}

func TestReadableBoundsNamesThatDouble(t *testing.T) {
	// Each template argument refers twice to the one before.
	var doubling strings.Builder
	for _, digit := range "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ" {
		doubling.WriteString("S0_IS" + string(digit) + "_S" + string(digit) + "_E")
	}
	arguments := "1pIiiE" + doubling.String()
	for _, symbol := range []string{
		"_Z1fI" + arguments + "Evv",
		"_Z1fIDp" + arguments + "Evv",
		"_Z1fI" + arguments + "DpSZ_Evv",
		"_ZZ1fI" + arguments + "EvSZ_T_DpSZ_E1g",
		"_ZN1fcvT_I" + arguments + "EEv",
	} {
		if got := readable(symbol); len(got) > MaxName {
			t.Errorf("%s became %d bytes", symbol, len(got))
		}
	}
}

func TestCache(t *testing.T) {
	cache, dir := NewCache(), t.TempDir()
	cache.maxDescriptors = 2
	write := func(name, content string) string {
		path := filepath.Join(dir, name)
		check(t, os.WriteFile(path, []byte(content), 0o600))
		return path
	}
	path := write("a", "a")
	a, b := add(t, cache, path), add(t, cache, write("b", "b"))
	if add(t, cache, path) != a {
		t.Error("one file is held twice")
	}
	if add(t, cache, write("a", "rewritten")) == a {
		t.Error("a rewritten file is taken for the old one")
	}
	if a.Gone() || !b.Gone() || b.Read(0, make([]byte, 1)) != 0 {
		t.Error("the least recently used file was not the one closed")
	}
	cache.maxBytes = 1
	if program := add(t, cache, compileC(t, "")); program.Gone() || len(cache.files) != 1 {
		t.Errorf("%d files are held beyond the limit on memory", len(cache.files))
	}
}

func FuzzFile(f *testing.F) {
	for _, flags := range []string{"", "-s", "--target=i386-linux-gnu"} {
		data, err := os.ReadFile(compileC(f, "-fuse-ld=lld "+flags))
		check(f, err)
		f.Add(data)
		f.Add([]byte(strings.Replace(string(data), ".eh_frame_hdr", ".gopclntab\x00\x00\x00", 1)))
	}
	root := directory(f.TempDir())
	f.Fuzz(func(t *testing.T, data []byte) {
		file := NewCache().AddImage(data)
		for offset := uint64(0); offset < uint64(len(data)); offset += 16 {
			if got, ok := file.Function(offset, root, "/program"); ok && (offset < got.Start || offset >= got.End) {
				t.Fatalf("%+v does not hold %#x", got, offset)
			}
		}
	})
}

// BenchmarkFirstFunction loads a program of 100 MB: its symbols, and then all else as well.
func BenchmarkFirstFunction(b *testing.B) {
	path := needs.Program(b, "node")
	for name, offset := range map[string]uint64{"symbols": locate(b, path, "main").Start, "all": 0} {
		b.Run(name, func(b *testing.B) {
			var file *File
			for b.Loop() {
				file = add(b, NewCache(), path)
				file.Function(offset, directory("/"), path)
			}
			b.ReportMetric(float64(file.footprint()), "B-kept")
			b.ReportMetric(float64(len(file.symbols.entries)), "symbols")
		})
	}
}

func FuzzReadable(f *testing.F) {
	f.Add("_ZZ1fI1pIiiES0_IS1_S1_ES0_IS2_S2_EEvS3_T_DpS3_E1g")
	f.Add("_RINvCs1234_7mycrate3fooTB2_B2_EE")
	f.Fuzz(func(t *testing.T, symbol string) {
		if got := readable(symbol[:min(len(symbol), maxMangledName)]); len(got) > MaxName {
			t.Errorf("a name of %d bytes", len(got))
		}
	})
}
