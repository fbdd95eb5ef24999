package collector

import (
	"math"
	"slices"
	"sync/atomic"
	"time"

	"phased/bpf"
	"phased/word/profile"
)

const (
	// Evidence that ticks are of a new phase is counted in sixteenths of a bit. With this limit the reader is woken in
	// vain at most once in 128 independent ticks, and by no fewer than three.
	bit          = 16
	noveltyLimit = 7 * bit
	mostPerTick  = 3 * bit

	// A table that is fuller than this would make every place seem familiar.
	maxFamiliar = bpf.Places / 4
)

// familiarPlaces tells the BPF program where the present phase's ticks fall, so that it can wake the collector when they
// fall elsewhere. That only decides when samples are read, and never what they mean.
type familiarPlaces struct {
	since       time.Duration // when the phase began
	unconfirmed []placedTick
	ticks       int
	once, all   int                     // the places that have had one tick, and any
	repeated    [bpf.Places / 64]uint64 // those that have had more
	armed       bool
}

type placedTick struct {
	time  time.Duration
	place uint16
}

// hasWoken reports whether the program has asked for the samples to be read.
func (f *familiarPlaces) hasWoken(shared *bpf.Instance) bool {
	return f.armed && atomic.LoadInt32(&shared.NoveltyLimit) == 0
}

// update adds the ticks that have proved to be of the phase, and arms the program if the reader wants that.
func (f *familiarPlaces) update(shared *bpf.Instance, pace profile.Pace) {
	if pace.Began != f.since || f.all > maxFamiliar {
		*f = familiarPlaces{since: pace.Began, unconfirmed: f.unconfirmed}
		clear(shared.Familiar[:])
	}
	f.unconfirmed = slices.DeleteFunc(f.unconfirmed, func(t placedTick) bool {
		if pace.Began <= t.time && t.time <= pace.Confirmed {
			f.add(shared, t.place)
		}
		return t.time <= pace.Confirmed || pace.Confirmed == 0
	})
	// The chance that the phase's next tick is unfamiliar is Good and Turing's estimate. A new phase is taken to
	// halve the chance of a familiar one.
	chance := float64(f.once+1) / float64(f.ticks+2)
	shared.IfFamiliar, shared.IfUnfamiliar = -bit, int16(min(mostPerTick, bit*math.Log2((1+chance)/2/chance)))
	if f.hasWoken(shared) || !f.armed {
		shared.Novelty = 0
	}
	var limit int32
	if f.armed = pace.WakeOnNovelty; f.armed {
		limit = noveltyLimit
	}
	atomic.StoreInt32(&shared.NoveltyLimit, limit)
}

func (f *familiarPlaces) add(shared *bpf.Instance, place uint16) {
	at, mask := place/64, uint64(1)<<(place%64)
	switch f.ticks++; {
	case shared.Familiar[at]&mask == 0:
		shared.Familiar[at] |= mask
		f.once, f.all = f.once+1, f.all+1
	case f.repeated[at]&mask == 0:
		f.repeated[at] |= mask
		f.once--
	}
}
