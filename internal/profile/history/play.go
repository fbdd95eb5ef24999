package history

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"phased/internal/profile/cut"
	"phased/internal/profile/trace"
	"phased/word"
)

// reasonUnfinished ends a run that is still being written, or whose daemon was killed or could not write.
const reasonUnfinished = "end of history"

// PlayEach plays each run into a sink of its own, one after another.
func (s *Selection) PlayEach(open trace.Opener) error { return s.play(s.runs, open) }

// PlayJoined plays the runs as one profile. Of instances that ran at the same time, it takes the busiest.
func (s *Selection) PlayJoined(open trace.Opener) error {
	taken, left := s.choose()
	if left != nil {
		s.warn(fmt.Errorf("%s had several instances at once, and the busiest is taken: choose one of the others, %v, with -p", s.query.Target, some(left)))
	}
	j := &joiner{open: open}
	err := s.play(taken, j.next)
	if err == nil {
		j.close()
	}
	return err
}

// Overlaps reports whether some instances ran at the same time.
func (s *Selection) Overlaps() bool {
	_, left := s.choose()
	return left != nil
}

// choose returns the largest runs that do not overlap, in order of time, and the pids of the others.
func (s *Selection) choose() (taken []*run, left []int) {
	const lateEnd = time.Second // the daemon may see an instance start before it has saved the end of the last
	for _, r := range slices.SortedStableFunc(slices.Values(s.runs), func(a, b *run) int { return cmp.Compare(b.size, a.size) }) {
		at, _ := slices.BinarySearchFunc(taken, r, func(a, b *run) int { return a.start.Compare(b.start) })
		overlap := func(a, b *run) bool {
			return a.pid() != b.pid() && (a.end.Sub(b.start) > lateEnd || a.end.Sub(b.start) > b.end.Sub(b.start)/2)
		}
		if at > 0 && overlap(taken[at-1], r) || at < len(taken) && overlap(r, taken[at]) {
			left = append(left, r.pid())
		} else {
			taken = slices.Insert(taken, at, r)
		}
	}
	return taken, left
}

func (r *run) pid() int { return r.segments[0].pid }

func (s *Selection) play(runs []*run, open trace.Opener) error {
	defer func() { s.warn = func(error) {} }()
	since, until := s.query.Range.Dates(s.first)
	dates, methods, found := cut.Range{Since: cut.At(since), Until: cut.At(until)}, new(word.Table), false
	if since.IsZero() {
		dates.Since = cut.Bound{}
	}
	for _, r := range runs {
		err := dates.Play(open, func(open trace.Opener) error { return r.play(methods, open, s.warn) })
		if err != nil && !errors.Is(err, cut.ErrEmpty) {
			return err
		}
		found = found || err == nil
	}
	if !found {
		return s.missed()
	}
	return nil
}

// play plays a run's open segments as one profile. One that cannot be read costs only itself.
func (r *run) play(methods *word.Table, open trace.Opener, warn func(error)) error {
	j := &joiner{open: open}
	for _, p := range r.parts {
		report := func(err error) {
			if err != nil && p.info.Size() > 0 && !errors.Is(err, trace.ErrCutShort) { // only a run's last segment has an end
				warn(fmt.Errorf("%s: %w", p.Name(), err))
			}
		}
		report(trace.ReadWith(methods, io.NewSectionReader(p, 0, p.info.Size()), j.next, report))
	}
	if j.sink == nil {
		return cut.ErrEmpty
	}
	if j.summary.Reason == trace.Truncated {
		j.summary.Reason = reasonUnfinished
	}
	j.close()
	return nil
}
