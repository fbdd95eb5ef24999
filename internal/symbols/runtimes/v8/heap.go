package v8

import (
	"time"

	"phased/internal/symbols/runtimes"
)

// A heap reads V8's objects, and keeps what it has learnt of them.
type heap struct {
	runtimes.Memory
	*layout
	tick time.Duration // of the stack that is being read

	types     runtimes.Cache[uint64, int] // by map
	functions runtimes.Cache[functionKey, *named]
	scripts   runtimes.Cache[scriptKey, *script]
	bytecodes runtimes.Cache[uint64, *bytecode]
	codes     runtimes.Cache[uint64, *code] // by InstructionStream
}

// A sighting is the time over which an object is known to have been at its address. Samples are read in batches, after
// their ticks, so one check serves a batch.
type sighting struct{ first, last time.Duration }

func sightedNow() sighting {
	now := runtimes.Now()
	return sighting{now, now}
}

// isPointer tells a tagged pointer from a small integer, a weak pointer and most else.
func isPointer(value uint64) bool { return value&7 == 1 && value > 1<<12 && value < 1<<56 }

// integer returns the value of a tagged small integer.
func integer(value uint64) int { return int(int64(value) >> 32) }

func isInteger(value uint64) bool { return uint32(value) == 0 }

const noType = -1

// object returns the first bytes of an object and its type, or else nil and noType.
func (h *heap) object(pointer uint64, size int) (runtimes.Fields, int) {
	if !isPointer(pointer) {
		return nil, noType
	}
	fields := runtimes.Read(h, pointer-1, size)
	return fields, h.typeOf(fields.Uint64(0))
}

// objectOf returns nil unless an object has the given type.
func (h *heap) objectOf(pointer uint64, size, wanted int) runtimes.Fields {
	if fields, found := h.object(pointer, size); found == wanted {
		return fields
	}
	return nil
}

// typeOf returns the type of the objects that have a map. The maps of V8's own types are never moved or freed.
func (h *heap) typeOf(pointer uint64) int {
	const firstScriptType = 1 << 10
	if !isPointer(pointer) {
		return noType
	}
	found, known := h.types.Get(pointer)
	if known {
		return found
	}
	// The map of a map is its own map.
	fields := runtimes.Read(h, pointer-1, mapType+2)
	if meta := fields.Uint64(0); !isPointer(meta) || runtimes.Read(h, meta-1, 8).Uint64(0) != meta {
		return noType
	}
	if found = int(fields.Uint16(mapType)); found < firstScriptType {
		h.types.Put(pointer, found)
	}
	return found
}

// isYoung reports whether an address is in the young generation, whose addresses are reused many times a second.
func (h *heap) isYoung(pointer uint64) bool {
	const pageSize, youngFlags = 256 << 10, 1<<3 | 1<<4
	return runtimes.Read(h, pointer&^(pageSize-1), h.pageFlags+8).Uint64(h.pageFlags)&youngFlags != 0
}

// array returns the elements of an array, which are of the given size. It returns nil if they are too many.
func (h *heap) array(pointer uint64, size int) runtimes.Fields {
	const largest = 1 << 20
	header, kind := h.object(pointer, arrayData)
	length := integer(header.Uint64(arrayLength))
	if kind < firstNonString || length <= 0 || length > largest/size {
		return nil
	}
	return runtimes.Read(h, pointer-1+arrayData, length*size)
}

// element returns one word of an array.
func (h *heap) element(pointer uint64, index int) uint64 {
	header, kind := h.object(pointer, arrayData)
	if kind < firstNonString || index < 0 || index >= integer(header.Uint64(arrayLength)) {
		return 0
	}
	return runtimes.Read(h, pointer-1+arrayData+8*uint64(index), 8).Uint64(0)
}
