package output

import (
	"sync"
	"time"

	"phased/event"
)

// backlog is how many events may wait for one reader.
const backlog = 4096

// A Queue writes to a stream from its own goroutine, so that a slow reader blocks nobody. A reader that
// falls too far behind loses the oldest events, and is told how many.
type Queue struct {
	stream *Stream
	failed func(error) bool
	done   chan struct{}

	mu      sync.Mutex
	changed sync.Cond
	waiting []*event.Event
	missed  event.Event // the gap to report next, if Lost is not zero
	closed  bool
}

// NewQueue starts a queue. When a write fails the queue calls failed, and stops unless that returns true.
func NewQueue(stream *Stream, failed func(error) (goOn bool)) *Queue {
	q := &Queue{stream: stream, failed: failed, done: make(chan struct{})}
	q.changed.L = &q.mu
	go q.run()
	return q
}

// Send queues an event, which must not be changed afterwards. It never blocks.
func (q *Queue) Send(e *event.Event) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) == backlog {
		q.miss(q.pop(), "slow reader")
	}
	q.waiting = append(q.waiting, e)
	q.changed.Signal()
}

func (q *Queue) pop() *event.Event {
	oldest := q.waiting[0]
	q.waiting[0], q.waiting = nil, q.waiting[1:] // or the array would keep it
	return oldest
}

func (q *Queue) miss(e *event.Event, reason string) {
	q.missed.Common = event.Common{Kind: event.Gap, Time: e.Time, Lost: q.missed.Lost + 1, Reason: reason}
}

func (q *Queue) run() {
	defer close(q.done)
	for missed, next := q.take(); next != nil; missed, next = q.take() {
		var err error
		if missed.Lost > 0 {
			if err = q.stream.Write(missed); err == nil {
				missed.Lost = 0
			}
		}
		if err == nil {
			err = q.stream.Write(*next)
		}
		if err == nil {
			continue
		}
		if !q.failed(err) {
			return
		}
		q.mu.Lock()
		q.missed.Lost += missed.Lost
		q.miss(next, "write failed")
		q.mu.Unlock()
	}
	q.stream.end()
}

// take waits for the next event, and returns it with the gap before it. Next is nil once the queue is
// closed and empty.
func (q *Queue) take() (missed event.Event, next *event.Event) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.waiting) == 0 && !q.closed {
		q.changed.Wait()
	}
	if len(q.waiting) > 0 {
		next = q.pop()
	}
	missed, q.missed = q.missed, event.Event{}
	return missed, next
}

// Close waits until the queued events are written, or until the deadline.
func (q *Queue) Close(deadline time.Time) {
	q.mu.Lock()
	q.closed = true
	q.changed.Signal()
	q.mu.Unlock()
	select {
	case <-q.done:
	case <-time.After(time.Until(deadline)):
	}
}
