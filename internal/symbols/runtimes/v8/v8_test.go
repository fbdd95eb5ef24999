package v8

import (
	"encoding/binary"
	"strings"
	"testing"

	"phased/word"
)

// memory is a made-up heap that starts at base.
type memory []byte

const (
	base    = 1 << 20
	metaMap = base + 64 + 1
)

func (m memory) Read(address uint64, buf []byte) int {
	if address-base >= uint64(len(m)) {
		return 0
	}
	return copy(buf, m[address-base:])
}

func (m memory) ReadData(address uint64, buf []byte) bool { return m.Read(address, buf) == len(buf) }

// put adds an object of a type, with a map of its own, and returns a pointer to it.
func (m *memory) put(kind int, fields ...uint64) uint64 {
	if len(*m) == 0 {
		m.words(0)       // the page's flags
		m.words(metaMap) // the map of maps
	}
	return m.words(append([]uint64{m.words(metaMap, uint64(kind)<<32)}, fields...)...)
}

func (m *memory) words(words ...uint64) uint64 {
	pointer := base + uint64(len(*m)) + 1
	*m, _ = binary.Append(*m, binary.LittleEndian, words)
	*m = append(*m, make([]byte, 64-len(*m)%16)...)
	return pointer
}

func (m *memory) text(s string) uint64 {
	fields := make([]uint64, 2+len(s)/8)
	fields[0] = uint64(len(s)) << 32
	pointer := m.put(oneByte, fields...)
	copy((*m)[pointer-1-base+stringFirst:], s)
	return pointer
}

var testLayout = layout{
	release: releases[[2]int{12, 4}], functionShared: 32, functionContext: 40, scopeLocalCount: 2, scopeLocals: 3,
	kindMask: 15, baselineKind: 10, literalsIndex: 2, inliningsIndex: 7,
	codeType: 200, streamType: 201, sharedType: 202, scopeType: 203, scriptType: 204, oddballType: 205,
	bytecodeType: 206, interpreterType: 207, debugInfoType: 208, feedbackType: 209,
}

// function adds a function that starts on the second line of a file, and returns its SharedFunctionInfo and a frame.
func (m *memory) function(file string, name, inferred uint64) (uint64, frame) {
	l := &testLayout
	script := m.put(l.scriptType, m.text("// one\n  () => 1"), m.text(file))
	bytecode := m.put(l.bytecodeType)
	shared := m.put(l.sharedType, bytecode, m.put(l.scopeType, 0, 0, 0, name, 0, inferred, 9<<32), 0, script)
	return shared, frame{context: base + 1, function: m.put(2066, 0, 0, 0, shared, base+1), bytecode: bytecode}
}

func TestNames(t *testing.T) {
	var m memory
	empty, total := m.text(""), m.text("total")
	cart := m.put(sliced, 5<<32, m.text("a cart. b"), 2<<32)
	for _, test := range []struct {
		file           string
		name, inferred uint64
		want           word.Method
	}{
		{"/srv/app.js", total, empty, word.Method{Function: "total", Object: "app.js", Path: "/srv/app.js", Origin: word.Script}},
		{"file:///a%20b/app.mjs?v=2", empty, m.put(joined, 10<<32, cart, m.put(thin, 5<<32, total)), word.Method{Function: "cart.total", Object: "app.mjs", Path: "/a b/app.mjs", Origin: word.Script}},
		{"/node_modules/a/b.js", empty, empty, word.Method{Function: "<anonymous:2:3>", Object: "b.js", Path: "/node_modules/a/b.js", Origin: word.ScriptLibrary}},
		{"data:text/javascript,secret", m.put(sequential, 2<<32, 'π'|'ж'<<16), empty, word.Method{Function: "πж", Object: "[eval]", Origin: word.Script}},
		{"/srv/app.js", m.text("two\nlines"), empty, word.Method{}},
	} {
		_, f := m.function(test.file, test.name, test.inferred)
		var got word.Method
		if function, _ := (&heap{Memory: m, layout: &testLayout}).functionOf(f, true); function != nil {
			got, test.want.Start = function.Method, 2
		}
		if got != test.want {
			t.Errorf("got %+v, want %+v", got, test.want)
		}
	}
}

func TestAnotherClosureAtTheSameAddress(t *testing.T) {
	var m memory
	_, f := m.function("app.js", m.text("gone"), 0)
	_, other := m.function("app.js", m.text("other"), 0)
	f.function = other.function
	m[0] |= 1 << 4 // the page is young
	h := heap{Memory: m, layout: &testLayout}
	if function, how := h.functionOf(f, true); how != notFound {
		t.Errorf("got %+v", function)
	}
}

func TestOtherBytecodeAtTheSameAddress(t *testing.T) {
	var m memory
	_, f := m.function("app.js", m.text("gone"), 0)
	_, other := m.function("app.js", m.text("other"), 0)
	f.bytecode = other.bytecode
	m[0] |= 1 << 4 // the page is young
	h := heap{Memory: m, layout: &testLayout}
	if _, how := h.functionOf(other, true); how != byBytecode {
		t.Fatal("the bytecode is not known")
	}
	if function, how := h.functionOf(f, true); how != notFound {
		t.Errorf("got %+v", function)
	}
}

func TestUnknownRelease(t *testing.T) {
	if _, err := readLayout(func(string) (int, bool) { return 9, true }); err == nil || !strings.Contains(err.Error(), "V8 9.9") {
		t.Error(err)
	}
}

func TestFrameless(t *testing.T) {
	// push rbp; mov rbp, rsp; push rsi; mov rsp, rbp; pop rbp; pop rcx; ret
	code := memory("\x55\x48\x89\xe5\x56\x48\x8b\xe5\x5d\x59\xc3")
	for offset, want := range map[uint64]frameless{0: {true, 0}, 1: {true, 8}, 4: {}, 5: {}, 8: {}, 9: {true, 8}, 10: {true, 0}} {
		if got := *findFrameless(code, base+offset, false); got != want {
			t.Errorf("at %d: got %v, want %v", offset, got, want)
		}
	}
}

func FuzzHeap(f *testing.F) {
	var m memory
	l := &testLayout
	shared, fr := m.function("app.js", m.put(joined, 2<<32, m.text("a"), m.text("b")), 0)
	const array = 300
	data := m.put(array, 9<<32, 0, 0, m.put(array, 1<<32, shared), 0, 0, 0, shared, m.put(array, 16<<32, 0, 0), 64<<32)
	positions := m.put(array, 6<<32, 0x10_80_80_80_80_02)
	stream := m.put(l.streamType, 0)
	code := m.put(l.codeType, data, positions, 0, stream, stream+31, 32<<32|12)
	binary.LittleEndian.PutUint64(m[stream-1-base+streamCode:], code)
	f.Add([]byte(m), fr.function, fr.bytecode, stream+40)
	f.Fuzz(func(t *testing.T, data []byte, function, bytecode, address uint64) {
		h := heap{Memory: memory(data), layout: l}
		h.functionOf(frame{context: base + 1, function: function, bytecode: bytecode, feedback: address}, true)
		findFrameless(memory(data), address, true)
		if c := h.codeAt(address); c != nil {
			functions, _ := h.functionsAt(c, address)
			for _, function := range functions {
				if m := function.Method; m.Function == "" || strings.ContainsAny(m.Function+m.Path, "\x00\n") {
					t.Errorf("got %+v", function.Method)
				}
			}
		}
	})
}
