package object

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"phased/test/needs"
)

// namesIn returns the names of the functions in a file, in order, with "" for one that has none.
func namesIn(t *testing.T, path string) (names []string) {
	t.Helper()
	file, root := add(t, NewCache(), path), directory(t.TempDir())
	seen := map[uint64]bool{}
	for _, s := range file.image.segments {
		for offset := s.offset; s.executable && offset < s.offset+s.size; offset++ {
			if f, ok := file.Function(offset, root, path); ok && !seen[f.Start] {
				if f.Name != "" && slices.Contains(names, f.Name) {
					t.Errorf("two functions are called %s", f.Name)
				}
				names, seen[f.Start] = append(names, f.Name), true
			}
		}
	}
	return names
}

func expectNames(t *testing.T, path string, want ...string) {
	t.Helper()
	names := namesIn(t, path)
	for _, name := range want {
		if !slices.Contains(names, name) {
			t.Errorf("no %q among %q", name, names)
		}
	}
}

func TestSymbolsWithoutSizesAndNestedOnes(t *testing.T) {
	needs.Program(t, "ld.lld")
	path := compile(t, "clang", "bare.s", "-nostdlib -static -fuse-ld=lld --target=x86_64-linux-gnu")
	file, start := add(t, NewCache(), path), locate(t, path, "_start").Start
	for i, want := range []string{"_start", "_start", "typed", "typed", "typed", "outer", "inner", "outer", "last_label", "", "", ""} {
		if got, _ := file.Function(start+uint64(i), directory(t.TempDir()), path); got.Name != want {
			t.Errorf("byte %d is in %+v, want %q", i, got, want)
		}
	}
}

func compileHomonyms(t testing.TB, compiler, flags string) string {
	source, err := os.ReadFile("testdata/homonyms.cc")
	check(t, err)
	second := filepath.Join(t.TempDir(), "second.cc")
	check(t, os.WriteFile(second, append([]byte("#define SECOND\n"), source...), 0o600))
	return compile(t, compiler, "homonyms.cc", "-O2 "+flags+" "+second)
}

func TestHomonyms(t *testing.T) {
	path := compileHomonyms(t, "g++", "-freorder-blocks-and-partition")
	expectNames(t, path, "shop::price(int)", "shop::price(long)", "shop::Cart::size()", "shop::Cart::size() const",
		"shop::priced", "shop::priced [cold]", "helper [homonyms.cc]", "helper [second.cc]", "main")
	cut := slices.DeleteFunc(namesIn(t, path), func(name string) bool { return !strings.HasPrefix(name, "shop::cut<") })
	if len(cut) != 2 || len(cut[0]) != MaxName+len(" [01234567]") || cut[0][:MaxName] != cut[1][:MaxName] {
		t.Errorf("the instances with long names are %q", cut)
	}
}

func TestSymbolsOfOneNameShareAStem(t *testing.T) {
	for _, pair := range [][2]string{
		{"f", "_Z1f3Bar"},
		{"price", "_Z5pricei"},
		{"_ZN5Stock5priceILi2EEEvi", "_ZN5Stock5priceILi2EEEv12Denomination"},
		{"_ZL1fv", "_Z1fi.isra.0"},
		{"_ZNK1a1bEv", "_ZN1aL1bEi"},
		{"_ZN1aD0Ev", "_ZN1aD2Ev"},
		{"_ZZ1fvEN1a1bEv", "_ZZ1fiEN1a1bEv"},
		{"_ZN4core3fmt5write17h0123456789abcdefE", "_ZN4core3fmt5write17hfedcba9876543210E.llvm.1"},
		{"_RNvCs1234_7mycrate3foo", "_RNvCs5678_7mycrate3foo"},
		{"_RNvNtCs1_1a1b1__", "_RNvNtCs1_1a1bs0_1__"},
		{"memcpy@GLIBC_2.2.5", "memcpy@@GLIBC_2.14"},
		{"runtime.f", "runtime.f.abi0"},
	} {
		if a, b := pair[0], pair[1]; readable(a) != readable(b) || !bytes.Equal(stem([]byte(a)), stem([]byte(b))) {
			t.Errorf("%s is %s with the stem %s, but %s is %s with %s", a, readable(a), stem([]byte(a)), b, readable(b), stem([]byte(b)))
		}
		for i, symbol := range pair {
			for _, identifier := range identifiersOfName(readable(symbol), symbol) {
				if other := pair[1-i]; !strings.Contains(other, identifier) || identifiersIn(identifier)&^identifiersIn(other) != 0 {
					t.Errorf("%s would not find %s", symbol, other)
				}
			}
		}
	}
}

func TestPLT(t *testing.T) {
	for _, flags := range []string{
		"", "-Wl,-z,now", "-fuse-ld=lld --target=x86_64-linux-gnu -fcf-protection",
		"-fuse-ld=lld --target=i386-linux-gnu", "-fuse-ld=lld --target=aarch64-linux-gnu",
	} {
		expectNames(t, compile(t, "clang", "stubs.c", "-nostdlib -shared -fPIC -s "+flags), "caller", "elsewhere@plt")
	}
}

// withMiniDebugInfo returns a library whose local function is named only in .gnu_debugdata.
func withMiniDebugInfo(t testing.TB) string {
	path := compileC(t, "-shared -fPIC")
	run(t, "objcopy", "--only-keep-debug", path, path+".mini")
	run(t, "objcopy", "--strip-all", "--keep-symbol=hidden", path+".mini")
	run(t, "xz", path+".mini")
	run(t, "objcopy", "--strip-all", "--add-section", ".gnu_debugdata="+path+".mini.xz", path)
	return path
}

func TestMiniDebugInfoAddsToTheDynamicSymbols(t *testing.T) {
	expectNames(t, withMiniDebugInfo(t), "hidden", "visible")
}

func TestDebugFileAddsToAPartialSymbolTable(t *testing.T) {
	path, root := compileC(t, "-Wl,--build-id"), t.TempDir()
	hidden, debug := locate(t, path, "hidden"), filepath.Join(root, "usr/lib/debug/bin/program.debug")
	check(t, os.MkdirAll(filepath.Dir(debug), 0o700))
	run(t, "objcopy", "--only-keep-debug", path, debug)
	run(t, "strip", "--discard-all", path)

	cache := NewCache()
	for range 2 { // the second time, both files are opened again
		file := add(t, cache, path)
		file.Hold(nil)
		clear(file.names)
		if got, _ := file.Function(hidden.Start, directory(root), "/bin/program"); got != hidden {
			t.Errorf("got %+v, want %+v", got, hidden)
		}
		if file.Release(nil); file.own.file != nil || file.debug.file != nil || file.symbols == nil {
			t.Error("a file with no users is open, or has lost its index")
		}
	}
}

func onlyDWARF(t testing.TB, compiler, flags string) string {
	path := compileHomonyms(t, compiler, flags)
	run(t, "objcopy", "--strip-all", "--keep-section=.debug_*", path)
	return path
}

func TestNamesThatOnlyDWARFHas(t *testing.T) {
	for _, build := range [][2]string{{"g++", "-gdwarf-4"}, {"g++", "-gdwarf-5 -gz"}, {"g++", "-g -flto"}, {"clang++", "-gdwarf-5 -ffunction-sections"}} {
		expectNames(t, onlyDWARF(t, build[0], build[1]), "main", "helper", "helper [#2]", "shop::price(int)", "shop::Cart::size() const", "shop::priced")
	}
}

func TestStrippedGoWithEachLinker(t *testing.T) {
	t.Setenv("CGO_ENABLED", "1")
	needs.Program(t, "gcc")
	for _, build := range [][2]string{{"pie", "lld"}, {"exe", "bfd"}, {"c-shared", "lld"}} {
		linker := needs.Program(t, "ld."+build[1])
		path := filepath.Join(t.TempDir(), "program")
		run(t, "go", "build", "-o", path, "-buildmode="+build[0],
			"-ldflags=-w -linkmode=external -extldflags '-fuse-ld="+build[1]+" -B"+filepath.Dir(linker)+"'", "testdata/cgo.go")
		inGo, inC := locate(t, path, "main.main"), locate(t, path, "x_cgo_init")
		run(t, "strip", path)
		file := add(t, NewCache(), path)
		if got, _ := file.Function(inGo.End-1, directory(t.TempDir()), path); got.Name != inGo.Name || got.Start != inGo.Start {
			t.Errorf("%s: got %+v, want %+v", build, got, inGo)
		}
		if got, _ := file.Function(inC.Start, directory(t.TempDir()), path); got.Name != "" && got.Name != inC.Name {
			t.Errorf("%s: %s is called %s", build, inC.Name, got.Name)
		}
	}
}

func FuzzNames(f *testing.F) {
	for _, path := range []string{
		withMiniDebugInfo(f), onlyDWARF(f, "g++", "-g"), compileHomonyms(f, "g++", ""), compile(f, "clang", "stubs.c", "-nostdlib -shared -fPIC"),
	} {
		data, err := os.ReadFile(path)
		check(f, err)
		f.Add(data)
	}
	root := directory(f.TempDir())
	f.Fuzz(func(t *testing.T, data []byte) {
		file := NewCache().AddImage(data)
		if file.Machine() == elf.EM_NONE {
			return
		}
		for offset := uint64(0); offset < uint64(len(data)); offset += 8 {
			if got, ok := file.Function(offset, root, "/program"); ok && (offset < got.Start || offset >= got.End) {
				t.Fatalf("%+v does not hold %#x", got, offset)
			}
		}
	})
}
