package addrspace

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"phased/internal/proc/stall"
	"phased/internal/symbols/object"
	"phased/word"
)

const page = 0x1000

// A recorded origin has nothing but a perf map, at the path that it names.
type recorded string

func (recorded) OpenMapped(Mapping) (*os.File, error) { return nil, os.ErrNotExist }
func (recorded) Open(string) (*os.File, error)        { return nil, os.ErrNotExist }
func (r recorded) OpenPerfMap() (*os.File, error)     { return os.Open(string(r)) }
func (recorded) ReadMemory(uint64, []byte) int        { return 0 }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSpace(t testing.TB, origin Origin) *Space {
	objects := object.NewCache()
	t.Cleanup(objects.Close)
	return New(word.NewTable(), objects, origin, new(stall.Limiter))
}

func method(s *Space, address uint64) word.Method { return s.table.Method(s.Word(address).Method()) }

func expectName(t *testing.T, s *Space, address uint64, want string) {
	t.Helper()
	if got := method(s, address); got.Function != want {
		t.Errorf("%#x is in %+v, want %s", address, got, want)
	}
}

func TestMapReportsReplacement(t *testing.T) {
	library := Mapping{Start: page, End: 4 * page, Offset: page, Path: "/lib/a.so", Inode: 7}
	for name, test := range map[string]struct {
		change func(*Mapping)
		want   bool
	}{
		"the same":        {func(*Mapping) {}, false},
		"a part":          {func(m *Mapping) { m.Start, m.Offset = 2*page, 2*page }, false},
		"deleted since":   {func(m *Mapping) { m.Path += " (deleted)" }, false},
		"by its build id": {func(m *Mapping) { m.Inode, m.BuildID = 0, "ab" }, false},
		"beside it":       {func(m *Mapping) { *m = Mapping{Start: 4 * page, End: 5 * page} }, false},
		"writable":        {func(m *Mapping) { m.Writable = true }, true},
		"moved":           {func(m *Mapping) { m.Offset = 0 }, true},
		"a namesake":      {func(m *Mapping) { m.Inode = 8 }, true},
		"anonymous":       {func(m *Mapping) { m.Path = "//anon" }, true},
	} {
		s, next := newSpace(t, recorded("")), library
		test.change(&next)
		if s.Map(library) || s.Map(next) != test.want {
			t.Errorf("%s: replaced is not %v", name, test.want)
		}
	}
	for _, path := range []string{"", "//anon", "[anon:v8]", "/memfd:jit (deleted)", "/dev/zero (deleted)", "/x/jitted-1-2.so"} {
		s := newSpace(t, recorded(""))
		if s.Map(Mapping{Start: page, End: 2 * page, Path: path}); !s.Volatile(page) || s.Map(library) {
			t.Errorf("%q is not volatile", path)
		}
	}
}

func TestWordsFollowTheLatestMapping(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		s, want := newSpace(t, recorded("")), make(map[uint64]string)
		for range 20 {
			start := rapid.Uint64Range(0, 15).Draw(r, "start") * page
			m := Mapping{
				Start: start, End: start + rapid.Uint64Range(0, 6).Draw(r, "pages")*page,
				Offset: rapid.Uint64Range(0, 3).Draw(r, "offset") * page,
				Path:   rapid.SampledFrom([]string{"/a", "/b", "//anon", "data"}).Draw(r, "path"),
			}
			for at := m.Start; at < m.End; at += page {
				switch m.Path {
				case "data":
					delete(want, at)
				case "//anon":
					want[at] = fmt.Sprintf("[jit]+%#x", at)
				default:
					want[at] = fmt.Sprintf("%s+%#x", m.Path[1:], at-m.Start+m.Offset)
				}
			}
			if m.Path == "data" {
				s.Unmap(m.Start, m.End)
			} else {
				s.Map(m)
			}
			for at := uint64(0); at < 22*page; at += page {
				name, mapped := want[at]
				if got := method(s, at+5).Function; s.Mapped(at) != mapped || mapped && got != name {
					r.Fatalf("%#x is in %s, want %q", at, got, name)
				}
			}
		}
	})
}

func TestForkAndExec(t *testing.T) {
	parent := newSpace(t, recorded(""))
	parent.Map(Mapping{Start: page, End: 2 * page, Path: "/a"})
	child := parent
	for range 10 {
		child = child.Fork(recorded(""))
	}
	if child.Word(page) != parent.Word(page) || len(child.chain.origins) > 4 {
		t.Errorf("a descendant has another word, or %d roots", len(child.chain.origins))
	}
	child.Exec()
	expectName(t, child, page, "[unknown]+0x1000")
	expectName(t, parent, page, "a+0x0")
}

func TestModules(t *testing.T) {
	library := Mapping{Start: page, End: 4 * page, Path: "/lib/a.so", Device: 1, Inode: 7}
	for name, test := range map[string]struct {
		change func(*Space, Mapping)
		want   bool
	}{
		"beside a JIT's heap": {func(s *Space, _ Mapping) { s.Map(Mapping{Start: 8 * page, End: 9 * page}) }, true},
		"run again elsewhere": {func(s *Space, m Mapping) {
			s.Unmap(m.Start, m.End)
			s.Exec()
			m.Start, m.End = 2*page, 5*page
			s.Map(m)
		}, true},
		"a namesake": {func(s *Space, m Mapping) { s.Exec(); m.Device++; s.Map(m) }, false},
		"writable":   {func(s *Space, m Mapping) { s.Exec(); m.Writable = true; s.Map(m) }, false},
		"patched":    {func(s *Space, m Mapping) { s.Unmap(m.Start, m.End); s.Map(m) }, false},
	} {
		parent := newSpace(t, recorded(""))
		parent.Map(library)
		child := parent.Fork(recorded(""))
		test.change(child, library)
		want, _ := parent.ModuleAt(page)
		if got := slices.Collect(child.Fork(recorded("")).Modules()); (len(got) == 1 && got[0].ModuleKey == want.ModuleKey) != test.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestRegionsAreBounded(t *testing.T) {
	s := newSpace(t, recorded(""))
	s.Map(Mapping{Start: 0, End: page, Path: "/a"})
	var at uint64
	for range 3 * maxRegions {
		at += 2 * page
		s.Map(Mapping{Start: at, End: at + page})
	}
	if len(s.regions) > maxRegions || !s.Mapped(0) || !s.Mapped(at) {
		t.Errorf("%d regions, or the wrong ones", len(s.regions))
	}
}

func TestRunningOutOfNumbers(t *testing.T) {
	s := newSpace(t, recorded(""))
	s.Map(Mapping{Start: 0, End: 1 << 40})
	other := s.Fork(recorded(""))
	hot := other.Word(0)
	other.Word(page)
	for n := range uint64(70_000) {
		if s.Word((n+2)*page) == hot || other.Word(0) != hot {
			t.Fatalf("a word in use was given away after %d methods", n)
		}
	}
	expectName(t, other, page, "[jit]+0x1000")
}

func TestPerfMap(t *testing.T) {
	path := filepath.Join(t.TempDir(), "perf.map")
	s := newSpace(t, recorded(path))
	s.Map(Mapping{Start: page, End: 9 * page})
	expectName(t, s, 0x1010, "[jit]+0x1000")

	var content string
	write := func(more string) {
		content += more
		check(t, os.WriteFile(path, []byte(content), 0o600))
		s.jit.nextCheck = time.Time{}
		for range 100 { // a word from the cache must notice too
			s.Word(0x1010)
		}
	}
	write("1000 40 JS:*first a.js:1\nnonsense\n0x0000000000002000 0x10 " + strings.Repeat("y", 99_999) + "\n1008 10 sec")
	expectName(t, s, 0x1010, "first a.js:1")
	expectName(t, s, 0x2000, strings.Repeat("y", object.MaxName))
	write("ond\n")
	expectName(t, s, 0x1010, "second")
	expectName(t, s, 0x1030, "[jit]+0x1000")
	if start, end, ok := s.Function(0x1010); start != 0x1008 || end != 0x1018 || !ok {
		t.Errorf("bounds %#x-%#x, %v", start, end, ok)
	}
	content = ""
	write("1000 40 anew\n")
	expectName(t, s, 0x1010, "anew")
	expectName(t, s, 0x2000, "[jit]+0x2000")
}

func TestNewCodeIsNamedAfterAQuietSpell(t *testing.T) {
	path := filepath.Join(t.TempDir(), "perf.map")
	check(t, os.WriteFile(path, []byte("1000 40 old\n"), 0o600))
	s := newSpace(t, recorded(path))
	s.Map(Mapping{Start: page, End: 9 * page})
	expectName(t, s, 0x1010, "old")
	s.jit.nextCheck, s.jit.earliest = time.Now().Add(time.Hour), time.Time{}
	check(t, os.WriteFile(path, []byte("1000 40 old\n2000 40 new\n"), 0o600))
	expectName(t, s, 0x2010, "new")
}

func TestPerfMapIsBounded(t *testing.T) {
	var lines strings.Builder
	const count = 2 * maxJITFunctions
	for n := range count {
		fmt.Fprintf(&lines, "%x 1 f\n", n)
	}
	var p perfMap
	p.parse(strings.NewReader(lines.String()), false)
	if _, ok := p.functionAt(count - 1); !ok || len(p.functions) > maxJITFunctions {
		t.Errorf("%d functions are kept; the newest: %v", len(p.functions), ok)
	}
}

func FuzzPerfMap(f *testing.F) {
	f.Add("10 20 a\n0x18 4 b\n", "8 9 c d\nffffffffffffffff 2 e\n0 0\n")
	f.Fuzz(func(t *testing.T, first, second string) {
		var p perfMap
		p.parse(strings.NewReader(first), false)
		p.parse(strings.NewReader(second), false)
		var end, newest uint64
		for _, f := range p.functions {
			if f.Start < end || f.End <= f.Start {
				t.Fatalf("out of order: %v", p.functions)
			}
			end, newest = f.End, max(newest, f.line)
		}
		if newest != p.lines {
			t.Fatalf("the last line is not in %v", p.functions)
		}
	})
}

func BenchmarkMapForJIT(b *testing.B) {
	s := newSpace(b, recorded(""))
	for n := uint64(0); b.Loop(); n++ {
		at := n * 7919 % 1000 * 2 * page
		s.Unmap(at, at+page)
		s.Map(Mapping{Start: at, End: at + page, Path: "//anon"})
	}
}
