package detector

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	blocksPerMinPhase = 8
	// A block lasts longer if it has too few samples, so a lightly loaded program gets its phases later.
	fewestInBlock = 3
	// Past this, a block keeps a random choice of its samples, which bounds memory at any rate.
	mostInBlock = 64
)

// recent holds the latest points, in blocks of time.
type recent struct {
	length time.Duration // of a block
	points []point       // those of the closed blocks, then those of the open one
	starts []int         // where each closed block begins
	open   int           // where the open one does

	opened  time.Duration
	offered int
	chance  rand.PCG // seeded alike each time, so that a replay chooses alike
}

// add offers a point to the open block. It reports whether that closed the block before it.
func (r *recent) add(p point) (closed bool) {
	if closed = r.offered >= fewestInBlock && p.time-r.opened >= r.length; closed {
		if r.offered > mostInBlock {
			slices.SortFunc(r.points[r.open:], func(a, b point) int { return cmp.Compare(a.time, b.time) })
		}
		r.starts, r.open, r.offered = append(r.starts, r.open), len(r.points), 0
	}
	if r.offered == 0 {
		r.opened = p.time
	}
	if r.offered++; r.offered <= mostInBlock {
		r.points = append(r.points, p)
	} else if i := r.chance.Uint64() % uint64(r.offered); i < mostInBlock {
		r.points[r.open+int(i)] = p
	}
	return closed
}

// closed returns the points of all closed blocks.
func (r *recent) closed() []point { return r.points[:r.open] }

// last returns the points of the latest closed blocks.
func (r *recent) last(blocks int) []point { return r.points[r.starts[len(r.starts)-blocks]:r.open] }

// drop forgets the oldest points.
func (r *recent) drop(points int) {
	r.points, r.open = slices.Delete(r.points, 0, points), r.open-points
	kept := r.starts[:0]
	for _, start := range r.starts {
		if start >= points {
			kept = append(kept, start-points)
		}
	}
	r.starts = kept
}

func (r *recent) clear() { r.points, r.starts, r.open, r.offered = r.points[:0], r.starts[:0], 0, 0 }
