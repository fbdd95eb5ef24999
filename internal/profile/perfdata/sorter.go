package perfdata

import (
	"cmp"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"phased/internal/profile/record"
)

// maxHeld bounds the bytes that wait to be sorted, in a file whose rounds are long or missing.
const maxHeld = 32 << 20

// A sorter puts records in order of time. Perf writes in rounds, each of which copies every CPU's ring once. When
// a round ends, no later record can be older than the newest record of the previous round.
type sorter struct {
	limit         int // the most bytes to hold
	held          []heldRecord
	bodies, spare []byte
	newest, safe  time.Duration
	record        record.Record
}

type heldRecord struct {
	time  time.Duration
	event *event
	kind  uint32
	at    uint32
	misc  uint16
	size  uint16
}

type handler func(*event, *record.Record) error

func (s *sorter) add(e *event, h header, body []byte, handle handler) error {
	if err := e.Decode(h.kind, h.misc, body, &s.record); err != nil {
		return damageError{err}
	}
	at := s.record.Time
	if !e.hasTimes() && s.record.Kind == record.Sample {
		at = s.newest // Keep the sample in its place among the records that have times.
	}
	switch {
	case s.record.Kind == record.Other:
		return nil
	case at <= 0 && h.kind == unix.PERF_RECORD_LOST_SAMPLES: // This is perf's total of the losses that were already reported.
		return nil
	case at <= 0: // Either the file has no times, or perf wrote this record to describe the initial state.
		return handle(e, &s.record)
	}
	s.newest = max(s.newest, at)
	s.held = append(s.held, heldRecord{at, e, h.kind, uint32(len(s.bodies)), h.misc, uint16(len(body))})
	s.bodies = append(s.bodies, body...)
	if len(s.bodies)+32*len(s.held) < s.limit {
		return nil
	}
	s.sort()
	return s.release((len(s.held)+1)/2, handle)
}

func (s *sorter) sort() {
	slices.SortFunc(s.held, func(a, b heldRecord) int { return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.at, b.at)) })
}

func (s *sorter) endRound(handle handler) error {
	s.sort()
	count, _ := slices.BinarySearchFunc(s.held, s.safe+1, func(r heldRecord, t time.Duration) int { return cmp.Compare(r.time, t) })
	s.safe = s.newest
	return s.release(count, handle)
}

func (s *sorter) flushAll(handle handler) error {
	s.sort()
	return s.release(len(s.held), handle)
}

func (s *sorter) body(r *heldRecord) []byte { return s.bodies[r.at:][:r.size] }

// release handles the first count records, and compacts the bodies of the rest.
func (s *sorter) release(count int, handle handler) error {
	for i := range s.held[:count] {
		r := &s.held[i]
		_ = r.event.Decode(r.kind, r.misc, s.body(r), &s.record) // add has already decoded it without error
		if err := handle(r.event, &s.record); err != nil {
			return err
		}
	}
	s.held, s.spare = slices.Delete(s.held, 0, count), s.spare[:0]
	for i := range s.held {
		r := &s.held[i]
		s.spare, r.at = append(s.spare, s.body(r)...), uint32(len(s.spare))
	}
	s.bodies, s.spare = s.spare, s.bodies
	return nil
}
