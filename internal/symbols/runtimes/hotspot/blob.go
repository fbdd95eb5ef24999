package hotspot

import (
	"strings"
	"time"

	"phased/internal/symbols/runtimes"
)

// A heap is one part of the code cache. It is divided into segments, and a blob takes a block of whole segments.
type heap struct {
	span
	address      uint64 // of its CodeHeap
	segmentMap   uint64 // a byte for each segment says how far back to go towards the start of its block
	segmentShift uint32
}

func (v *vm) readHeaps() (heaps []heap) {
	const maxHeaps, maxSize = 8, 1 << 32
	l := &v.heap
	array := v.read(v.pointer(v.static.heaps), v.array.data+8)
	for i := range uint64(min(array.Uint32(v.array.length), maxHeaps)) {
		address := v.pointer(array.Uint64(v.array.data) + 8*i)
		fields := v.read(address, l.size)
		low := fields.Uint64(l.memory + l.low)
		size := int(min(fields.Uint64(l.memory+l.limit)-low, maxSize))
		heaps = append(heaps, heap{span{low, size}, address, fields.Uint64(l.segmentMap + l.low), fields.Uint32(l.segmentShift)})
	}
	return heaps
}

func (v *vm) heapAt(pc uint64) *heap {
	for i := range v.heaps {
		if v.heaps[i].contains(pc) {
			return &v.heaps[i]
		}
	}
	return nil
}

// blockAt returns the start of the block that holds an address, or 0.
func (v *vm) blockAt(pc uint64) uint64 {
	const free, window, maxWindows = 0xff, 1024, 16
	h := v.heapAt(pc)
	if h == nil {
		return 0
	}
	segment := int((pc - h.start) >> h.segmentShift)
	for range maxWindows {
		first := max(0, segment-window)
		hops := v.read(h.segmentMap+uint64(first), segment-first+1)
		for ; segment >= first; segment -= int(hops[segment-first]) {
			if hops == nil || hops[segment-first] == free {
				return 0
			} else if hops[segment-first] == 0 {
				return h.start + uint64(segment)<<h.segmentShift
			}
		}
		if segment < 0 {
			break
		}
	}
	return 0
}

// A blobKind says how a blob's frames are laid out.
type blobKind uint8

const (
	stub        blobKind = iota
	compiled             // an nmethod: a Java method, or the wrapper that calls a native one
	dispatcher           // has no frame, and jumps on to a method
	adapter              // moves the arguments, and with them the return address
	deoptimiser          // replaces its caller's frame with interpreted ones
	upcall               // lets a foreign function call Java
)

func kindOf(name string) blobKind {
	switch {
	case strings.HasSuffix(name, "nmethod"):
		return compiled
	case name == "vtable chunks", name == "InlineCacheBuffer":
		return dispatcher
	case strings.HasSuffix(name, "adapters"):
		return adapter
	case name == "DeoptimizationBlob", name == "UncommonTrapBlob":
		return deoptimiser
	case strings.HasPrefix(name, "upcall_stub"):
		return upcall
	}
	return stub
}

// A blobIdentity tells a blob from any other that has had its address.
type blobIdentity struct {
	span
	name, method uint64
	compilation  uint32
}

// A blob is a piece of generated code.
type blob struct {
	blobIdentity
	kind      blobKind
	code      uint64 // where its instructions start
	frameSize uint64 // in bytes, with the return address; 0 if it is not fixed

	// Once an nmethod is invalid, its frames return to a handler, and keep their true address at originalPC.
	deoptHandlers [2]uint64
	originalPC    uint64
	descs         []desc

	since      time.Duration // it may not have been there at an earlier tick
	generation int
	freed      bool
}

func (v *vm) codeGeneration() int { return v.code.generation + v.classes.generation }

// readHeader returns nil if the blob's block is free.
func (v *vm) readHeader(start uint64) runtimes.Fields {
	block := v.read(start-uint64(v.block.size), v.block.size+v.nmethod.size)
	if block == nil || uint8(block.Uint16(v.block.used)) == 0 {
		return nil
	}
	return block[v.block.size:]
}

func (v *vm) identify(start uint64, header runtimes.Fields, kind blobKind) blobIdentity {
	id := blobIdentity{span: span{start, int(header.Uint32(v.blob.length))}, name: header.Uint64(v.blob.name)}
	if kind == compiled {
		id.method, id.compilation = header.Uint64(v.nmethod.method), header.Uint32(v.nmethod.id)
	}
	return id
}

// isCurrent reports whether a blob is still there.
func (v *vm) isCurrent(b *blob) bool {
	if !b.freed && b.generation != v.codeGeneration() {
		b.freed, b.generation = v.identify(b.start, v.readHeader(b.start), b.kind) != b.blobIdentity, v.codeGeneration()
	}
	return !b.freed
}

// blobAt returns the blob that now holds an address, or nil.
func (v *vm) blobAt(pc uint64) *blob {
	block := v.blockAt(pc)
	if block == 0 {
		return nil
	}
	start := block + uint64(v.block.size)
	b, known := v.blobs.Get(start)
	if !known || !v.isCurrent(b) {
		if b = v.readBlob(start); b == nil {
			return nil
		}
		if known {
			b.since = runtimes.Now()
		}
		v.blobs.Put(start, b)
		v.held += 200 + 32*len(b.descs)
	}
	if pc < b.code || !b.contains(pc) {
		return nil
	}
	return b
}

func (v *vm) readBlob(start uint64) *blob {
	header := v.readHeader(start)
	if header == nil {
		return nil
	}
	address := func(field int) uint64 {
		if v.isSplit {
			return start + uint64(header.Uint32(field))
		}
		return header.Uint64(field)
	}
	b := &blob{kind: kindOf(cString(v.memory, header.Uint64(v.blob.name))), code: address(v.blob.code)}
	b.blobIdentity, b.frameSize = v.identify(start, header, b.kind), 8*uint64(max(0, int32(header.Uint32(v.blob.frameSize))))
	if b.kind == compiled {
		b.deoptHandlers = [2]uint64{address(v.nmethod.deopt), address(v.nmethod.deoptMethodHandle)}
		b.originalPC, b.descs = uint64(header.Uint32(v.nmethod.originalPC)), v.readDescs(b, header)
	}
	if !v.isCurrent(b) {
		return nil
	}
	return b
}
