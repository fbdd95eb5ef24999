// Package stall keeps a process's files and memory from blocking phased.
//
// A call on a network or FUSE file system may never return, and no signal ends it. So each call is made
// on a goroutine that can be abandoned.
package stall

import (
	"errors"
	"slices"
	"sync"
	"time"
)

// ErrStalled is returned for a call that timed out, or was refused because an earlier one did.
var ErrStalled = errors.New("its files are not answering")

const (
	// A limiter's calls may take maxWait in one stretch, and 1/share of the time in the long run.
	maxWait = time.Second
	share   = 5

	// Waiting is counted in ticks, so that time in which phased itself could not run does not count.
	tick = 10 * time.Millisecond

	freeTime = 200 * time.Microsecond // this much of each call does not count as waiting
)

// A Limiter makes calls for one instance, one at a time. After a call times out, it refuses others
// until that call has returned and a few seconds have passed, so at most one of its threads is blocked.
//
// A Limiter is not safe for concurrent use.
type Limiter struct {
	calling sync.Mutex // held for as long as a call lasts
	repaid  time.Time  // when the waiting so far will have shrunk to its allowed share of the time
	stalled bool
	scratch []byte // reads go here, since one that has timed out may still write to its buffer
}

// Unlimited makes calls directly. It is for commands that have no other instance to sample.
var Unlimited *Limiter

// Stalled reports whether calls are being refused.
func (l *Limiter) Stalled() bool {
	if l != nil && l.stalled && time.Now().After(l.repaid) && l.calling.TryLock() {
		l.stalled = false
		l.calling.Unlock()
	}
	return l != nil && l.stalled
}

// Call returns f's result, or ErrStalled. If f returns after it has timed out, discard gets its result.
func Call[T any](l *Limiter, f func() T, discard func(T)) (result T, err error) {
	if l == nil {
		return f(), nil
	}
	if l.Stalled() {
		return result, ErrStalled
	}
	var late T
	w, began := takeWorker(), time.Now()
	w.calls <- func() {
		l.calling.Lock()
		defer l.calling.Unlock()
		late = f()
		select {
		case w.done <- struct{}{}:
		case <-w.abandoned:
			discard(late)
		}
	}
	owed := max(0, l.repaid.Sub(began))
	for waited := tick; owed+share*waited < share*maxWait; waited += tick {
		w.timer.Reset(tick)
		select {
		case <-w.done:
			l.repaid = began.Add(owed + share*max(0, min(time.Since(began), waited)-freeTime))
			w.rest()
			return late, nil
		case <-w.timer.C:
		}
	}
	w.abandon()
	l.repaid, l.stalled, l.scratch = time.Now().Add(share*maxWait), true, nil
	return result, ErrStalled
}

// Read fills buf by calling read for one piece at a time, with the piece's offset. It stops at a short read.
func (l *Limiter) Read(buf []byte, read func(piece []byte, offset int) int) (done int) {
	const pieceSize = 64 << 10
	if l == nil {
		return read(buf, 0)
	}
	for done < len(buf) && !l.Stalled() {
		size := min(len(buf)-done, pieceSize)
		l.scratch = slices.Grow(l.scratch[:0], size)
		piece, offset := l.scratch[:size], done
		n, _ := Call(l, func() int { return read(piece, offset) }, func(int) {})
		if done += copy(buf[done:], piece[:n]); n < len(piece) {
			break
		}
	}
	return done
}
