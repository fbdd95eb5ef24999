package lookahead

import (
	"sync/atomic"

	"phased/collector/internal/lookahead/micro"
)

// A table finds the translation of an instruction. It mirrors entries in bpf/lookahead_cache.h, and
// the program reads it while it changes.
type table struct {
	buckets []bucket
	used    int
}

type bucket [8]entry

// An entry's value also holds the program's backoff counts, which a new translation resets.
type entry struct{ key, value uint64 }

// A location has the indexes of an instruction's first micro-op, and of its checksum if it has one.
type location struct{ op, checksum uint32 }

func key(codeID uint16, address uint64) uint64 { return uint64(codeID)<<micro.AddressBits | address }

// bucket puts the instructions of 256 bytes of code in adjacent buckets, to avoid a CPU cache miss for each.
func (t *table) bucket(key uint64) *bucket {
	return &t.buckets[(key>>8*micro.Golden>>32+key&255/4)&uint64(len(t.buckets)-1)]
}

// hasRoom keeps the table sparse enough that few buckets overflow.
func (t *table) hasRoom(entries int) bool { return t.used+entries <= len(t.buckets)*len(bucket{})*5/8 }

func (t *table) find(key uint64) (location, bool) {
	bucket := t.bucket(key)
	for i := range bucket {
		if entry := &bucket[i]; entry.key == key {
			at := location{op: uint32(entry.value)}
			if distance := uint16(entry.value >> 32); distance != 0 {
				at.checksum = at.op - uint32(distance)
			}
			return at, true
		}
	}
	return location{}, false
}

// insert replaces an arbitrary entry if the bucket is full.
func (t *table) insert(key uint64, at location) {
	value := uint64(at.op)
	if at.checksum != 0 {
		value |= uint64(at.op-at.checksum) << 32
	}
	bucket := t.bucket(key)
	entry := &bucket[int(at.op)%len(bucket)]
	for i := range bucket {
		if bucket[i].key == key || bucket[i].key == 0 {
			entry = &bucket[i]
			break
		}
	}
	// The program reads the key again after the value, so clearing the key first keeps it from using a wrong value.
	if entry.key == 0 {
		t.used++
	} else {
		atomic.StoreUint64(&entry.key, 0)
	}
	entry.value = value
	atomic.StoreUint64(&entry.key, key)
}

// clear removes the keys but leaves the values, which a running path may be about to read.
func (t *table) clear() {
	for i := range t.buckets {
		for j := range t.buckets[i] {
			t.buckets[i][j].key = 0
		}
	}
	t.used = 0
}
