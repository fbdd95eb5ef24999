// Package stall keeps a target's files and memory from holding phased up.
//
// A call on a network or FUSE file system may never return, and no signal ends it. So each is made on
// a goroutine that can be left behind.
package stall

import (
	"errors"
	"slices"
	"sync"
	"time"
)

// ErrStalled is the result of a call that was given up, or refused because an earlier one was.
var ErrStalled = errors.New("its files are not answering")

const (
	// A target's calls may take this long at a stretch, and one part in share of the time in the long run.
	patience = time.Second
	share    = 5

	// Waiting is counted in ticks, so that time in which phased itself could not run is not held against the target.
	tick = 10 * time.Millisecond

	prompt = 200 * time.Microsecond // a call that is done by then kept nobody waiting
)

// A Limiter makes the calls for one target, one at a time. Once it has given one up, it refuses others
// until that has returned and a few seconds have passed, so a target can tie up only one thread.
//
// A Limiter is not safe for concurrent use.
type Limiter struct {
	calling sync.Mutex // held for as long as a call lasts
	repaid  time.Time  // when the waiting so far will have been made up for
	stalled bool
	stalls  int
	scratch []byte // for reads, since one that was given up may yet write
}

// Unlimited makes calls directly, for commands that have no other target to attend to.
var Unlimited *Limiter

// Stalled reports whether calls are being refused.
func (g *Limiter) Stalled() bool {
	if g != nil && g.stalled && time.Now().After(g.repaid) && g.calling.TryLock() {
		g.stalled = false
		g.calling.Unlock()
	}
	return g != nil && g.stalled
}

// Call returns what f does, or ErrStalled. If f returns after it was given up, discard gets its result.
func Call[T any](g *Limiter, f func() T, discard func(T)) (result T, err error) {
	if g == nil {
		return f(), nil
	}
	if g.Stalled() {
		return result, ErrStalled
	}
	results, givenUp := make(chan T), make(chan struct{})
	go func() {
		g.calling.Lock()
		defer g.calling.Unlock()
		late := f()
		select {
		case results <- late:
		case <-givenUp:
			discard(late)
		}
	}()
	began, ticker := time.Now(), time.NewTicker(tick)
	defer ticker.Stop()
	owed := max(0, g.repaid.Sub(began))
	for waited := tick; owed+share*waited < share*patience; waited += tick {
		select {
		case result = <-results:
			g.repaid = began.Add(owed + share*max(0, min(time.Since(began), waited)-prompt))
			return result, nil
		case <-ticker.C:
		}
	}
	close(givenUp)
	g.repaid, g.stalled, g.stalls, g.scratch = time.Now().Add(share*patience), true, g.stalls+1, nil
	return result, ErrStalled
}

// Read fills as much of buf as read does. It gives read the buffer in pieces, each with its offset.
func (g *Limiter) Read(buf []byte, read func(piece []byte, offset int) int) (done int) {
	const pieceSize = 64 << 10
	if g == nil {
		return read(buf, 0)
	}
	for done < len(buf) && !g.Stalled() {
		size := min(len(buf)-done, pieceSize)
		g.scratch = slices.Grow(g.scratch[:0], size)
		piece, offset := g.scratch[:size], done
		n, _ := Call(g, func() int { return read(piece, offset) }, func(int) {})
		if done += copy(buf[done:], piece[:n]); n < len(piece) {
			break
		}
	}
	return done
}
