package cpython

import (
	"strings"

	"phased/internal/symbols/runtimes"
)

// A heap reads the objects of one process.
type heap struct {
	memory runtimes.Memory
	build
}

// word returns 0 if it cannot be read.
func (h *heap) word(address uint64) uint64 { return runtimes.Read(h.memory, address, 8).Uint64(0) }

// A codeObject is what was read of one. It is true only if its stamp is the one that was taken at the tick.
type codeObject struct {
	name, file text
	line       uint32
	kind       uint64 // the address of its type
}

// A text is a string object.
type text struct {
	address, kind uint64
	width         int // bytes for each character
	data          runtimes.Fields
}

func (h *heap) readCode(address uint64) codeObject {
	f := runtimes.Read(h.memory, address, int(h.CodeName)+8)
	if f == nil {
		return codeObject{}
	}
	name, file := h.readText(f.Uint64(int(h.CodeName))), h.readText(f.Uint64(int(h.CodeFile)))
	return codeObject{name, file, f.Uint32(int(h.CodeLine)), f.Uint64(h.objectType)}
}

func (h *heap) readText(address uint64) text {
	const widthBits, compact, ascii = 7, 8, 16
	f := runtimes.Read(h.memory, address, int(h.TextState)+8)
	state, length := f.Uint32(int(h.TextState))>>h.TextKindBit, f.Uint64(int(h.TextLength))
	t, header := text{address: address, kind: f.Uint64(h.objectType), width: int(state & widthBits)}, h.CompactSize
	if state&ascii != 0 {
		header = h.ASCIISize
	}
	if state&compact != 0 && length <= runtimes.MaxName && (t.width == 1 || t.width == 2 || t.width == 4) {
		t.data = runtimes.Read(h.memory, address+uint64(header), int(length)*t.width)
	}
	return t
}

func (t text) String() string {
	var decoded strings.Builder
	for at := 0; at < len(t.data); at += t.width {
		decoded.WriteRune(rune(t.data[at : at+t.width].Uint32(0)))
	}
	return decoded.String()
}

// isType goes by a type's name. Its address is not always the library's, since a program may have its own copy.
func (h *heap) isType(address uint64, name string) bool {
	return string(runtimes.Read(h.memory, h.word(address+uint64(h.typeName)), len(name)+1)) == name+"\x00"
}

// stamp is stamp_code in BPF.
func (c codeObject) stamp() uint64 {
	return mix(mix(c.name.stamp(), c.file.stamp()), uint64(c.line)) | 1
}

func (t text) stamp() uint64 {
	const stampedBytes = 64
	hash, last := mix(t.address, uint64(len(t.data))), t.data[max(0, len(t.data)-stampedBytes):]
	for at := 0; at < stampedBytes; at += 8 {
		hash = mix(hash, last.Uint64(at))
	}
	return hash
}

func mix(hash, value uint64) uint64 {
	hash = (hash ^ value) * 0x9e3779b97f4a7c15
	return hash ^ hash>>32
}
