package cut

import (
	"encoding/json"
	"math"
	"time"

	"phased/event"
	"phased/internal/profile/present"
	"phased/internal/profile/trace"
	"phased/word/profile"
)

// reasonCut ends a profile that goes on past the range.
const reasonCut = "cut"

// A cutter is the sink for one instance. It passes on what is in the range. A phase that lies across an end of
// the range is shortened to the part inside.
type cutter struct {
	*extent
	recorded trace.Context
	open     trace.Opener

	header       profile.Header // with the latest epoch
	since, until time.Time
	lastTime     time.Duration // until, by the latest epoch
	sink         profile.Sink  // nil before the range
	ended        bool
	present      present.State
	detached     bool // the profile is between two runs
	counts       event.Detached
	first, last  *profile.Usage // the readings in the open phase
}

func (c *cutter) Begin(h profile.Header) {
	c.header = h
	start := c.date(h.Time)
	if c.extent.first.IsZero() {
		c.extent.first, c.extent.last = start, start
	}
	c.since, c.until = c.Dates(c.extent.first)
	c.since = later(c.since, start).Truncate(time.Millisecond) // as events are
	c.lastTime = c.until.Sub(h.Epoch)
	for _, text := range c.recorded.Present {
		if e := new(event.Event); json.Unmarshal(text, e) == nil {
			c.present.Note(e)
		}
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (c *cutter) date(at time.Duration) time.Time { return c.header.Epoch.Add(at) }

func (c *cutter) time(date time.Time) time.Duration {
	return date.Sub(c.header.Epoch).Truncate(profile.Resolution)
}

// takes reports whether a record's date is in the range. It begins and ends the cut as their times pass.
func (c *cutter) takes(date time.Time) bool {
	c.extent.last = later(c.extent.last, date)
	if c.sink == nil && !c.detached && !date.Before(c.since) && c.since.Before(c.until) {
		c.begin()
	}
	if c.sink != nil && date.After(c.until) {
		c.end(profile.Summary{Time: c.time(c.until), Reason: reasonCut})
	}
	return c.sink != nil && !c.ended
}

// begin opens the sink, and gives it the events that are in force.
func (c *cutter) begin() {
	recorded := c.recorded
	recorded.Segment, recorded.Present = false, nil
	var err error
	if c.sink, err = c.open(recorded); err != nil {
		c.sink, c.failure = profile.Discard{}, err
	}
	c.found = true
	h := c.header
	h.Time = max(h.Time, c.time(c.since))
	c.sink.Begin(h)
	for _, e := range c.present.Events() {
		carried := *e
		if e.Time.Before(c.since) {
			carried.Time.Time, carried.Replayed = c.since, true
		}
		c.send(carried)
	}
}

// send passes on an event, with no phase or idleness beginning before the range.
func (c *cutter) send(e event.Event) {
	if e.Kind == event.PhaseStart || e.Kind == event.Idle {
		e.Since.Time = later(e.Since.Time, c.since)
	}
	if start := c.present.Phase(); e.Kind == event.PhaseEnd && start != nil && start.Since.Before(c.since) {
		e.DurationMS = max(0, e.DurationMS-c.since.Sub(start.Since.Time).Milliseconds())
	}
	profile.SendEvent(c.sink, trace.Marshal(&e))
}

func (c *cutter) Event(text []byte) {
	e := new(event.Event)
	if json.Unmarshal(text, e) != nil {
		return
	}
	if e.Kind == event.Attach && c.detached && c.sink == nil {
		c.since = later(c.since, e.Time.Time)
	}
	c.detached = c.detached && e.Kind != event.Attach
	if c.takes(e.Time.Time) {
		c.send(*e)
	}
	c.present.Note(e)
	c.detached = c.detached || e.Kind == event.Detach
	if e.Kind == event.PhaseStart {
		c.first, c.last = nil, nil
	}
}

func (c *cutter) Sample(s *profile.Sample) {
	// Most samples are plainly inside, and dates are slow to work out.
	if inside := c.sink != nil && !c.ended && s.Time <= c.lastTime; !inside && !c.takes(c.date(s.Time)) {
		return
	}
	if !s.Kernel {
		c.counts.Samples++
	}
	if c.counts.Words += uint64(len(s.Words)); !s.Directed {
		c.counts.SiteWords += uint64(len(s.Words))
	}
	c.sink.Sample(s)
}

func (c *cutter) Waits(look *profile.Waits) {
	if c.takes(c.date(look.Time)) {
		c.sink.Waits(look)
	}
}

func (c *cutter) Usage(u profile.Usage) {
	if c.header.Epoch, c.lastTime = u.Epoch, c.until.Sub(u.Epoch); !c.takes(c.date(u.Time)) {
		return
	}
	if c.last = &u; c.first == nil {
		c.first = &u
	}
	c.sink.Usage(u)
}

func (c *cutter) Gap(g profile.Gap) {
	if c.takes(c.date(g.Time)) {
		c.sink.Gap(g)
	}
}

func (c *cutter) End(s profile.Summary) {
	if c.takes(c.date(s.Time)) {
		c.end(s)
	}
}

// Satisfied reports that the range is over, so that the rest of a trace need not be read.
func (c *cutter) Satisfied() bool { return c.ended }

// end ends the open phase and the stream of events, unless they have ended, and then the profile.
func (c *cutter) end(s profile.Summary) {
	if c.ended {
		return
	}
	c.ended, s.Samples = true, c.counts.Samples
	now := event.Time{Time: c.date(s.Time + profile.Resolution)} // not before a time that was truncated
	if start := c.present.Phase(); start != nil {
		e := event.Event{Common: start.Common}
		e.Kind, e.Time, e.Since, e.Replayed = event.PhaseEnd, now, event.Time{}, false
		e.DurationMS = max(1, now.Sub(start.Since.Time).Milliseconds())
		if c.first != nil && c.last.Time > c.first.Time {
			e.Resources = &event.Resources{Cores: math.Round(100*float64(c.last.CPU-c.first.CPU)/float64(c.last.Time-c.first.Time)) / 100}
		}
		c.send(e)
	}
	if attach := c.present.Attach; attach != nil {
		e := event.Event{Common: attach.Common, Detached: c.counts}
		e.Kind, e.Time, e.Reason, e.Replayed = event.Detach, now, s.Reason, false
		c.send(e)
	}
	c.sink.End(s)
}
