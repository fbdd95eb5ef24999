// Package cut takes the part of a profile that lies between two times, with the events that it needs to stand alone.
package cut

import (
	"errors"
	"fmt"
	"time"

	"phased/internal/profile/trace"
	"phased/word/profile"
)

// A Range is the part of a profile to take. The zero value is all of it.
type Range struct{ Since, Until Bound }

var never = time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC)

// Dates returns the ends of the range in a profile that begins at start.
func (r Range) Dates(start time.Time) (since, until time.Time) {
	return r.Since.resolve(start, time.Time{}), r.Until.resolve(start, never)
}

// Check refuses a range that is empty whatever the profile.
func (r Range) Check() error {
	if r.Since.text == "" || r.Until.text == "" || r.Since.date.IsZero() != r.Until.date.IsZero() {
		return nil
	}
	if since, until := r.Dates(time.Time{}); since.Before(until) {
		return nil
	}
	return fmt.Errorf(`--since %s is not before --until %s: swap them, or give the day, as in "yesterday 23:00"`, r.Since, r.Until)
}

// ErrEmpty is in the error for a range in which there is nothing.
var ErrEmpty = errors.New("nothing was recorded")

// Missed returns the error for a range that has nothing of a profile that runs from first to last.
func (r Range) Missed(first, last time.Time) error {
	since, until := r.Dates(first)
	asked := fmt.Sprintf("from %s to %s", format(since), format(until))
	if r.Since.text == "" {
		asked = "before " + format(until)
	} else if r.Until.text == "" {
		asked = "after " + format(since)
	}
	length := last.Sub(first).Round(100 * time.Millisecond)
	return fmt.Errorf("%w %s: it runs from %s to %s (%v), so change --since or --until", ErrEmpty, asked, format(first), format(last), length)
}

// Play has play play its instances, and gives what is in the range to the sinks that open returns. An instance that
// has nothing in the range is not opened, and it is an error if none has.
func (r Range) Play(open trace.Opener, play func(trace.Opener) error) error {
	whole := &extent{Range: r}
	isCut := false
	err := play(func(recorded trace.Context) (profile.Sink, error) {
		if r == (Range{}) && !recorded.Segment {
			return open(recorded)
		}
		isCut = true
		return &cutter{extent: whole, recorded: recorded, open: open}, whole.failure
	})
	switch {
	case err != nil || !isCut:
		return err
	case !whole.found:
		return r.Missed(whole.first, whole.last)
	}
	return whole.failure
}

// An extent is what the cutters of one profile's instances share.
type extent struct {
	Range
	first, last time.Time // of the whole profile, so far
	found       bool      // something is in the range
	failure     error     // of opening a sink
}
