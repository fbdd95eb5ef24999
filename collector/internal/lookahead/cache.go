// Package lookahead computes the branches that a sampled thread is about to execute.
//
// It translates a process's code into micro-ops, and keeps them where a BPF program can run them from each sample's
// registers. docs/lookahead.md explains how this works, and its limits.
package lookahead

import (
	"fmt"
	"math"
	"sync/atomic"

	"github.com/cilium/ebpf"

	"phased/bpf"
	"phased/collector/internal/lookahead/micro"
)

// A Cache holds the look-ahead program and the translations of all processes. Its size is fixed, and it evicts
// everything when it is full. It is not safe for concurrent use.
type Cache struct {
	objects *bpf.Lookahead
	ops     []micro.Op // shared with the program; the first slot counts evictions
	table   table
	whole   map[uint64]bool // the keys of the functions that were translated whole
	taken   map[uint16]int  // the slots that each code id has filled, evicted or not

	lastCodeID uint16
	generation uint64

	unit    unit
	pending []uint64 // addresses that one miss leads to
}

// New loads the look-ahead program.
func New(shared bpf.Shared) (*Cache, error) {
	objects, err := bpf.LoadLookahead(shared)
	if err != nil {
		return nil, fmt.Errorf("load the look-ahead program: %w", err)
	}
	return &Cache{
		objects: objects,
		ops:     bpf.View[micro.Op](objects.Ops)[:1],
		table:   table{buckets: bpf.View[bucket](objects.Entries)},
		whole:   map[uint64]bool{},
		taken:   map[uint16]int{},
	}, nil
}

// Program returns the program that the sampler passes its samples on to.
func (c *Cache) Program() *ebpf.Program { return c.objects.Program }

// Close releases the program and the translations.
func (c *Cache) Close() error {
	c.ops, c.table = nil, table{}
	return c.objects.Close()
}

// NewCodeID returns a nonzero id that has no translations yet. The id is part of each translation's key, so a process
// needs a new one whenever code that is not volatile is unmapped or replaced.
func (c *Cache) NewCodeID() uint16 {
	if c.lastCodeID == math.MaxUint16 {
		c.evict()
		clear(c.taken)
		c.lastCodeID = 0
		c.generation++
	}
	c.lastCodeID++
	return c.lastCodeID
}

// Generation changes when NewCodeID wraps around. All earlier ids are then invalid, and must be removed from the
// sampler before the next call to Translate.
func (c *Cache) Generation() uint64 { return c.generation }

// evict empties the cache. It clears the table, so that no new path finds the old micro-ops, and counts the eviction,
// so that running paths are discarded. Only then may the slots be overwritten.
func (c *Cache) evict() {
	c.table.clear()
	clear(c.whole)
	atomic.AddUint64(&c.ops[0].Imm, 1)
	c.ops = c.ops[:1]
}

// install makes the unit that was just translated available to the program.
func (c *Cache) install(codeID uint16) {
	u := &c.unit
	if len(c.ops)+len(u.ops) > cap(c.ops) || !c.table.hasRoom(len(u.starts)) {
		c.evict()
	}
	base := uint32(len(c.ops))
	c.taken[codeID] += len(u.ops)
	u.link(base)
	c.ops = append(c.ops, u.ops...)
	for _, start := range u.starts {
		to := location{op: base + start.op}
		if u.volatile {
			to.checksum = base
		}
		c.table.insert(key(codeID, start.address), to)
	}
}
