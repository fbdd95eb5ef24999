package hotspot

import (
	"encoding/binary"
	"strings"
	"testing"

	"phased/internal/symbols/runtimes"
	"phased/internal/symbols/unwind"
	"phased/word"
)

func TestNamesAreTheSameInEachRun(t *testing.T) {
	for class, want := range map[string]string{
		"com/shop/Cart":                                   "com.shop.Cart",
		"com/shop/Cart$1":                                 "com.shop.Cart$1",
		"com/shop/Rule+0x00007f3a5c001000":                "com.shop.Rule",
		"jdk/proxy2/$Proxy17":                             "jdk.proxy.$Proxy",
		"com/sun/proxy/jdk/proxy1/$Proxy0":                "com.sun.proxy.jdk.proxy.$Proxy",
		"jdk/internal/reflect/GeneratedMethodAccessor12":  "jdk.internal.reflect.GeneratedMethodAccessor",
		"com/shop/Cart$$EnhancerBySpringCGLIB$$5b3e9c1f":  "com.shop.Cart$$EnhancerBySpringCGLIB",
		"com/shop/Cart$HibernateProxy$Xq3ZbT0a":           "com.shop.Cart$HibernateProxy",
		"com/shop/Cart$$Lambda$14+0x0000000800c01000":     "",
		"com/shop/Cart$$Lambda+0x800000042":               "",
		"java/lang/invoke/LambdaForm$MH+0x00007f3a5c0010": "",
		"java/lang/invoke/DirectMethodHandle$Holder":      "",
		"java/lang/invoke/LambdaForm$Name":                "java.lang.invoke.LambdaForm$Name",
	} {
		if got := describe(class, "total", "").Function; isHidden(class) != (want == "") || want != "" && got != want+".total" {
			t.Errorf("%s gives %s, hidden %v", class, got, isHidden(class))
		}
	}
	if got := fromModifiedUTF8([]byte("größe\xed\xa0\xb5\xed\xb1\xa5")); got != "größe𝑥" {
		t.Errorf("got %q", got)
	}
}

// A memory is made up. It starts at address 0.
type memory []byte

func (m memory) ReadData(address uint64, buf []byte) bool {
	return address != 0 && address <= uint64(len(m)) && copy(buf, m[address:]) == len(buf)
}

func (m memory) put(address uint64, words ...uint64) {
	for i, w := range words {
		binary.LittleEndian.PutUint64(m[address+8*uint64(i):], w)
	}
}

// These are addresses in the made-up VM.
const (
	versionAt, codeAt, callAt, stubAt, stackAt = 0x10, 0x800, 0x8a0, 0x9f8, 0xa00
	poolAt, totalNameAt                        = 0x300, 0x420
)

// madeUp returns a VM whose stack has one compiled frame: Cart.total, which has inlined Cart.price.
func madeUp() (memory, tables) {
	t := tables{}
	for _, fields := range []string{
		"GrowableArrayBase _len GrowableArray<int>::_data", "VirtualSpace _low _high_boundary", "ThreadsList _length",
		"CodeHeap _memory - _segmap - _log2_segment_size", "HeapBlock HeapBlock::Header::_used", "StubQueue _stub_buffer _queue_end",
		"InterpreterCodelet _size _description", "PcDesc _pc_offset _scope_decode_offset", "Method _constMethod",
		"nmethod CodeBlob::_name CodeBlob::_size CodeBlob::_frame_size CodeBlob::_code_begin _method _compile_id _orig_pc_offset " +
			"_metadata_offset CompiledMethod::_scopes_data_begin _scopes_pcs_offset _dependencies_offset " +
			"CompiledMethod::_deopt_handler_begin CompiledMethod::_deopt_mh_handler_begin",
		"ConstMethod _constants _name_index _flags _code_size", "ConstantPool _tags _pool_holder _length _source_file_name_index",
		"Klass _name InstanceKlass::_constants _class_loader_data", "ClassLoaderData _next _has_class_mirror_holder",
		"Symbol _length _body", "Array<u1> _data",
	} {
		names := strings.Fields(fields)
		for i, name := range names[1:] {
			if !strings.Contains(name, "::") {
				name = names[0] + "::" + name
			}
			t[name], t[names[0]] = 8*uint64(i), 8*uint64(i+1)
		}
	}
	t["Abstract_VM_Version::_vm_major_version"], t["CodeCache::_heaps"], t["AbstractInterpreter::_code"] = versionAt, 0x18, 0x20
	t["StubRoutines::_call_stub_return_address"], t["ThreadsSMRSupport::_java_thread_list"] = 0x28, 0x30

	m := make(memory, 0x1000)
	m.put(versionAt, 17, 0x40, 0x80, stubAt, 0x40)
	m.put(0x40, 1, 0x50, 0x58, codeAt, stackAt, 0x100, 0, 9) // one heap, of one segment
	m.put(0x80, 0xc00, 0x20)                                 // the interpreter
	m.put(0xc00, 0x20)
	m.put(0x200, 0x220, 0x240) // the methods
	m.put(0x220, poolAt, 1, 0, 0, poolAt, 2)
	m.put(poolAt, 0x380, 0x390, 4, 3, 0, totalNameAt, 0x440, 0x460)
	m.put(0x380, 0x01010100, 0, 0x400, poolAt)
	for i, name := range []string{"shop/Cart", "total", "price", "Cart.java", "nmethod"} {
		m.put(0x400+0x20*uint64(i), uint64(copy(m[0x408+0x20*i:], name)))
	}
	m.put(codeAt, 1, 0x488, 0x1f0, 4, 0x880, 0x200, 1, 0, 0xf8, 0x910, 0x118, 0x128)
	m.put(0x900, 0x200, 0x208, 0x07_02_01_05_01_00_00, 0, callAt-0x880, 4)
	m.put(stackAt+16, stackAt+48, stubAt, 0, 0, 0, 0xf00)
	return m, t
}

// walk returns the names that a VM gives to the stack in its memory.
func walk(m memory, t tables, pc uint64) (names []string, verdict runtimes.Verdict) {
	const rbp, rsp, rip = 6, 7, 16
	table := word.NewTable()
	v, err := newVM(m, table, t)
	if err != nil {
		return nil, 0
	}
	var thread unwind.Thread
	thread.Set(rip, pc)
	thread.Set(rsp, stackAt)
	thread.Set(rbp, stackAt+0x80)
	thread.Stack[0] = unwind.Region{Start: stackAt, Bytes: m[stackAt:]}
	v.Begin(runtimes.Tick{Time: runtimes.Now()})
	unwind.Walker{Arch: unwind.X86, Code: anyCode{}, Visit: func(f *unwind.Frame, _ uint64) (moved, lost bool) {
		if pc == callAt {
			f.Return(pc, stackAt, 0)
		}
		var frames []uint16
		frames, verdict = v.Visit(f, nil)
		for _, number := range frames {
			names = append(names, table.Method(number).Function)
		}
		return false, true
	}}.Walk(&thread, nil)
	return names, verdict
}

type anyCode struct{ unwind.Code }

func (anyCode) Rule(uint64) (*unwind.Rule, bool) { return nil, true }

func TestNameIsTrueOrAbsent(t *testing.T) {
	for name, test := range map[string]struct {
		change func(memory)
		want   string
	}{
		"intact":             {func(memory) {}, "shop.Cart.price shop.Cart.total"},
		"freed code":         {func(m memory) { m.put(codeAt, 0) }, ""},
		"not a class's pool": {func(m memory) { m.put(0x398, 0x200) }, ""},
		"not a name":         {func(m memory) { m[0x381] = 8 }, ""},
		"not text":           {func(m memory) { m[totalNameAt+9] = 0x1b }, ""},
	} {
		m, tables := madeUp()
		test.change(m)
		names, verdict := walk(m, tables, callAt)
		if got := strings.Join(names, " "); got != test.want || (verdict&runtimes.Lost != 0) != (got == "") {
			t.Errorf("%s: got %q, with the verdict %b", name, got, verdict)
		}
	}
}

func TestUnknownVMsAreRefused(t *testing.T) {
	m, tables := madeUp()
	delete(tables, "nmethod::_compile_id")
	if _, err := newVM(m, nil, tables); err == nil || !strings.Contains(err.Error(), "nmethod::_compile_id") {
		t.Errorf("a missing field gives %v", err)
	}
	m, tables = madeUp()
	m.put(versionAt, newest+1)
	if _, err := newVM(m, nil, tables); err == nil {
		t.Error("a later version is accepted")
	}
}

func FuzzWalk(f *testing.F) {
	m, tables := madeUp()
	for _, pc := range []uint16{callAt, callAt - 4, stubAt} {
		f.Add([]byte(m), pc)
	}
	f.Fuzz(func(t *testing.T, contents []byte, pc uint16) {
		m := make(memory, len(m))
		copy(m, contents)
		_, _ = readTables(m, func(name string) uint64 { return 8 * uint64(len(name)) })
		names, _ := walk(m, tables, uint64(pc))
		for _, name := range names {
			if !runtimes.IsName(name) {
				t.Errorf("%q is no name", name)
			}
		}
	})
}
