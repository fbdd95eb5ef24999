// Package lookahead computes the branches that a sampled thread is about to execute.
//
// It translates the target's code into micro-ops and keeps them where a BPF program can run them
// from each sample's registers. docs/lookahead.md tells how it works, and what it cannot know.
package lookahead

import (
	"fmt"
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/cilium/ebpf"

	"phased/bpf"
	"phased/collector/internal/lookahead/micro"
)

// A Cache holds the look-ahead program and the translations of all targets. Its size is fixed: when
// it is full it evicts everything. It is not safe for concurrent use.
type Cache struct {
	objects *bpf.Lookahead
	ops     []micro.Op // shared with the program; the first slot counts evictions
	table   table
	whole   map[uint64]bool // the keys of the functions that were translated whole
	taken   map[uint16]int  // the slots that each space has filled, evicted or not

	lastSpace  uint16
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
		ops:     view[micro.Op](objects.Ops)[:1],
		table:   table{buckets: view[bucket](objects.Entries)},
		whole:   map[uint64]bool{},
		taken:   map[uint16]int{},
	}, nil
}

func view[T any](memory []byte) []T {
	var element T
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), len(memory)/int(unsafe.Sizeof(element)))
}

// Program returns the program that the sampler passes its samples on to.
func (c *Cache) Program() *ebpf.Program { return c.objects.Program }

// Close releases the program and the translations.
func (c *Cache) Close() error {
	c.ops, c.table = nil, table{}
	return c.objects.Close()
}

// NewSpace returns an id, never 0, for an address space that has no translations yet. A process needs
// a new one whenever code that is not volatile is unmapped or replaced.
func (c *Cache) NewSpace() uint16 {
	if c.lastSpace == math.MaxUint16 {
		c.evict()
		clear(c.taken)
		c.lastSpace = 0
		c.generation++
	}
	c.lastSpace++
	return c.lastSpace
}

// Generation changes when NewSpace runs out of ids and starts again. All earlier ids are then void,
// and must be withdrawn from the sampler before the next call to Translate.
func (c *Cache) Generation() uint64 { return c.generation }

// evict first hides the micro-ops from paths yet to start, and then voids the paths under way. Only
// after that are the slots written again.
func (c *Cache) evict() {
	c.table.clear()
	clear(c.whole)
	atomic.AddUint64(&c.ops[0].Imm, 1)
	c.ops = c.ops[:1]
}

// install makes the unit that was just translated available to the program.
func (c *Cache) install(space uint16) {
	u := &c.unit
	if len(c.ops)+len(u.ops) > cap(c.ops) || !c.table.hasRoom(len(u.starts)) {
		c.evict()
	}
	base := uint32(len(c.ops))
	c.taken[space] += len(u.ops)
	u.link(base)
	c.ops = append(c.ops, u.ops...)
	for _, start := range u.starts {
		to := location{op: base + start.op}
		if u.guarded {
			to.guard = base
		}
		c.table.insert(key(space, start.address), to)
	}
}
