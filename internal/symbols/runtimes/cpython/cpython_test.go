package cpython

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"phased/internal/symbols/addrspace"
	"phased/internal/symbols/object"
	"phased/internal/symbols/runtimes"
	"phased/word"
	"phased/word/profile"
)

// A memory starts at address 0.
type memory []byte

func (m memory) ReadData(address uint64, buf []byte) bool {
	return address <= uint64(len(m)) && copy(buf, m[address:]) == len(buf)
}

const frameAt, codeAt, nameAt, fileAt = 256, 512, 768, 1024

// withCode returns a memory in which a thread runs a function, as Python 3.9 would have it.
func withCode(name, file string) memory {
	m := make(memory, 2048)
	for address, value := range map[int]uint64{
		32: 40, 48: 64, 64 + 176: 1, 64 + 24: frameAt, frameAt + 32: codeAt, 320 + 24: 400, 352 + 24: 408,
		codeAt + 8: 320, codeAt + 40: 7, codeAt + 104: fileAt, codeAt + 112: nameAt,
		nameAt + 8: 352, nameAt + 16: uint64(len(name)), nameAt + 32: 0x64, fileAt + 8: 352, fileAt + 16: uint64(len(file)), fileAt + 32: 0x64,
	} {
		binary.LittleEndian.PutUint64(m[address:], value)
	}
	for address, text := range map[int]string{400: "code", 408: "str", nameAt + 48: name, fileAt + 48: file} {
		copy(m[address:], text)
	}
	return m
}

func over(m memory, minor int) (*interpreter, error) {
	b, err := readBuild(m, minor, 0)
	space := addrspace.New(word.NewTable(), object.NewCache(), addrspace.Live(os.Getpid()), nil)
	return &interpreter{heap: heap{m, b}, space: space, code: new(code), names: new(names)}, err
}

func TestNames(t *testing.T) {
	root := t.TempDir()
	if err := os.MkdirAll(filepath.Join(root, "shop/cart"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, folder := range []string{"shop", "shop/cart"} {
		if err := os.WriteFile(filepath.Join(root, folder, "__init__.py"), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for file, want := range map[string]word.Method{
		root + "/orders.py":                                  {Function: "orders.f", Origin: word.Script},
		root + "/manage":                                     {Function: "manage.f", Origin: word.Script},
		root + "/shop/cart/views.py":                         {Function: "shop.cart.views.f", Origin: word.Script},
		root + "/shop/cart/__init__.py":                      {Function: "shop.cart.f", Origin: word.Script},
		"gone/__init__.py":                                   {Function: "gone.f", Origin: word.Script},
		"<string>":                                           {Function: "<string>.f", Origin: word.Script},
		"<frozen importlib._bootstrap>":                      {Function: "importlib._bootstrap.f", Origin: word.ScriptLibrary},
		"/usr/lib/python3.11/json/__init__.py":               {Function: "json.f", Origin: word.ScriptLibrary},
		"/usr/lib/python3/dist-packages/yaml/parser.py":      {Function: "yaml.parser.f", Origin: word.ScriptLibrary},
		"/v/lib64/python3.14t/site-packages/django/db/db.py": {Function: "django.db.db.f", Origin: word.ScriptLibrary},
	} {
		in, _ := over(withCode("f", file), 9)
		listed := in.listFrames(0, frameAt)
		want.Object, want.Path, want.Start = filepath.Base(file), file, 7
		if got := in.function(listed[0], listed[1]).Method; got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestWhatHasChangedSinceTheTickHasNoName(t *testing.T) {
	for what, address := range map[string]int{
		"name": nameAt + 48, "file": fileAt + 48, "line": codeAt + 40, "code's type": codeAt + 8, "name's type": nameAt + 8, "file's type": fileAt + 8,
	} {
		m := withCode("f", "a.py")
		in, _ := over(m, 9)
		listed := in.listFrames(0, frameAt)
		m[address]++
		if got := in.function(listed[0], listed[1]).Method; got != (word.Method{}) {
			t.Errorf("with another %s, got %+v", what, got)
		}
	}
}

func TestUnknownVersionIsNamed(t *testing.T) {
	for minor, want := range map[int]string{13: "build of python 3.13", 15: "python 3.15 is not"} {
		if _, err := over(make(memory, 1024), minor); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzHeap(f *testing.F) {
	for minor := range uint8(6) {
		f.Add([]byte(withCode("f", "/a/__init__.py")), minor, uint8(0b0110))
	}
	f.Fuzz(func(t *testing.T, m []byte, minor, loops uint8) {
		in, err := over(m, 9+int(minor%6))
		if err != nil {
			return
		}
		in.listStates()
		in.Begin(runtimes.Tick{Data: in.listFrames(0, frameAt)})
		for i := range uint64(8) {
			in.natives = append(in.natives, native{stack: span{256 * i, 256 * (i + 1)}, isLoop: loops>>i&1 != 0})
		}
		frames, _ := in.End(nil, profile.Whole)
		for _, number := range frames {
			if name := in.space.Methods().Method(number).Function; !runtimes.IsName(name) || len(frames) > maxEntries+9 {
				t.Fatalf("got %q among %d frames", name, len(frames))
			}
		}
	})
}
