package hotspot

import (
	"bytes"
	"time"

	"phased/internal/symbols/runtimes"
)

// A span is a range of the target's memory.
type span struct {
	start uint64
	size  int
}

func (s span) contains(address uint64) bool { return address-s.start < uint64(s.size) }

// A watch follows some bytes that change whenever the VM frees things of one kind. While they stay the same, what is
// cached of those things needs no check.
type watch struct {
	spans      []span
	seen       []byte
	canMiss    uint64 // the address of a flag that is clear while the bytes miss no change; 0 if there is none
	generation int    // what was checked in an earlier one must be checked again

	lookedAt, changedAt, renewedAt time.Duration
}

// look reads the bytes, unless that has been done since the given time.
func (w *watch) look(memory runtimes.Memory, since time.Duration) {
	if w.lookedAt > since {
		return
	}
	var current []byte
	w.lookedAt = runtimes.Now()
	for _, s := range w.spans {
		current = append(current, runtimes.Read(memory, s.start, s.size)...)
	}
	changed := !bytes.Equal(current, w.seen)
	if w.seen = current; changed {
		w.changedAt = runtimes.Now()
	}
	const lifetime = 5 * time.Second // of what is cached, where the bytes can miss a change
	if changed || w.spans == nil {
		w.generation, w.renewedAt = w.generation+1, w.lookedAt
	} else if w.lookedAt-w.renewedAt >= lifetime {
		if w.renewedAt = w.lookedAt; w.canMiss == 0 || !bytes.Equal(runtimes.Read(memory, w.canMiss, 1), []byte{0}) {
			w.generation++
		}
	}
}

// watchCode watches the code heaps' own fields, which count their blobs and their free space.
func (v *vm) watchCode() (w watch) {
	for _, h := range v.heaps {
		w.spans = append(w.spans, span{h.address, v.heap.size})
	}
	return w
}

// watchClasses watches the count of unloaded classes that jstat shows. The counters have a format of their own, which
// is the same in all versions. The count misses the methods that are freed when an agent redefines a class.
func (v *vm) watchClasses() watch {
	const (
		name                             = "java.cls.unloadedClasses\x00"
		usedAt, firstEntryAt, headerSize = 8, 24, 32
		nameAt, dataAt                   = 4, 16 // in an entry, which starts with its length
		largest                          = 1 << 20
	)
	start := v.pointer(v.static.counters)
	header := v.read(start, headerSize)
	counters := v.read(start, int(min(header.Uint32(usedAt), largest)))
	for at := int(header.Uint32(firstEntryAt)); counters.Uint32(at) != 0; at += int(counters.Uint32(at)) {
		if bytes.HasPrefix(counters[min(len(counters), at+int(counters.Uint32(at+nameAt))):], []byte(name)) {
			return watch{spans: []span{{start + uint64(at) + uint64(counters.Uint32(at+dataAt)), 8}}, seen: make([]byte, 8), canMiss: v.static.canRedefine}
		}
	}
	return watch{}
}

// knownSince returns the time from which something that has just been read is sure to have been at its address.
// At an earlier tick, that may have held something of a class that has been unloaded since.
func (v *vm) knownSince() time.Duration {
	const reusedWithin = time.Millisecond // no class is unloaded, and another loaded in its place, sooner than this
	v.classes.look(v.memory, runtimes.Now()-reusedWithin)
	return v.classes.changedAt
}
