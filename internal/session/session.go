// Package session turns profiles into events.
//
// A [Session] does that for one instance, live or from a file. A [Monitor] gives a session to each live
// process that matches its targets, and sends their events to outputs and rules. The daemon keeps one
// monitor running, and a [Job] runs one for a single target.
package session

import (
	"math"
	"time"

	"phased/detector"
	"phased/event"
	"phased/word/profile"
)

// A Session is a [profile.Sink] that runs a detector. It goes by the profile's own times, so it decides
// in a replay exactly as it did live.
type Session struct {
	settings Settings
	known    *detector.Library
	send     func(*event.Event)
	finder   finder
	changed  func(*detector.Change)
	header   profile.Header

	phase     *detector.Change // the present one
	silence   [2]time.Duration // its start and its end
	previous  int
	ended     time.Duration // when the last one did
	sampled   time.Duration // the time of the latest sample
	heard     time.Duration // of the latest sample or reading
	idleSince time.Duration
	held      time.Duration // how long the present phase or idleness has surely lasted
	activity  activity
	spending  spending
	counts    event.Detached
}

// New returns an observer that gives its events to send. The settings must be valid. It keeps its
// phases in known, unless that is nil.
func New(settings Settings, known *detector.Library, send func(*event.Event)) *Session {
	o := &Session{settings: settings, known: known, send: send, activity: activity{window: max(time.Second, settings.MinPhase)}}
	o.changed = o.change
	o.finder, _ = settings.open(nil, nil) // sets the pace until there is a profile
	return o
}

// Begin sends the attach event.
func (o *Session) Begin(h profile.Header) {
	o.header, o.sampled, o.heard = h, h.Time, h.Time
	o.finder, _ = o.settings.open(h.Methods, o.known)
	e := o.event(event.Attach, h.Time)
	e.Attached = event.Attached{Source: string(h.Source), Transport: h.Transport, Detector: o.settings.Detector}
	o.send(e)
}

// Sample gives a sample to the detector.
func (o *Session) Sample(s *profile.Sample) {
	o.hear(s.Time, s.Period)
	o.noteSilence(s.Time)
	if o.sampled = s.Time; s.Kernel {
		return
	}
	o.counts.Words += uint64(len(s.Words))
	if !s.Directed {
		o.counts.SiteWords += uint64(len(s.Words))
	}
	o.finder.add(s, o.changed)
}

// hear ends the phase if the target has given no sample for longer than makes it idle, and there was no
// reading to show that: the profile has none, or phased was not running.
func (o *Session) hear(now, period time.Duration) {
	if now-o.heard > max(o.activity.window*3/2, 10*period) {
		o.interrupt(now, o.sampled)
	}
	o.heard = now
}

// noteSilence remembers the latest stretch without samples in which a phase could have come and gone.
func (o *Session) noteSilence(now time.Duration) {
	if now-o.sampled >= o.settings.MinPhase {
		o.silence = [2]time.Duration{o.sampled, now}
	}
}

// interrupt ends the present phase, if there is one, and has the detector start afresh. A phase ends no
// earlier than the sample that showed it.
func (o *Session) interrupt(now, end time.Duration) {
	if o.phase != nil {
		end = max(end, o.phase.Time)
	}
	o.finder.pause(end)
	o.endPhase(now, end)
}

// Held returns how long the present phase or idleness has surely lasted. That trails the clock, since a
// change is recognised some time after it comes.
func (o *Session) Held() time.Duration { return o.held }

func (o *Session) change(c *detector.Change) {
	o.endPhase(c.Time, c.Since)
	if c.Phase == 0 {
		return
	}
	e := o.event(event.PhaseStart, c.Time)
	e.Since, e.Phase, e.Label = o.date(c.Since), c.Phase, c.Label
	e.Started = event.Started{Previous: o.previous, Seen: c.Seen, Similarity: round(c.Similarity, 2)}
	for _, share := range c.Top {
		e.Top = append(e.Top, event.Function{Function: share.Function, Object: share.Object, Share: round(share.Share, 3)})
	}
	if next := c.Next; next != nil {
		e.Next = &event.Next{Phase: next.Phase, InMS: next.In.Milliseconds(), Confidence: min(0.99, round(next.Confidence, 2))}
	}
	o.phase, o.activity.announced, o.held = c, false, min(c.Time-c.Since, o.settings.MinPhase)
	o.spending.begin(c.Since)
	o.send(e)
}

// endPhase ends the present phase, if there is one.
func (o *Session) endPhase(now, end time.Duration) {
	if o.phase == nil {
		return
	}
	end = max(end, o.phase.Since)
	e := o.event(event.PhaseEnd, now)
	e.Phase, e.Label = o.phase.Phase, o.phase.Label
	e.Ended = event.Ended{DurationMS: (end - o.phase.Since).Milliseconds(), Resources: o.spending.during(o.phase.Since, end)}
	o.phase, o.previous, o.ended, o.held = nil, o.phase.Phase, end, 0
	o.send(e)
}

// Usage notes what the target has used, and whether it has gone idle.
func (o *Session) Usage(u profile.Usage) {
	o.hear(u.Time, 0)
	o.header.Epoch = u.Epoch
	o.spending.add(u)
	since, idle := o.activity.add(u, o.sampled)
	if !idle {
		if o.phase != nil {
			o.held = max(o.held, min(o.finder.Confirmed(), o.activity.busyUntil())-o.phase.Since)
		}
		return
	}
	// The few samples of an idle program must not add up to a phase.
	o.interrupt(u.Time, since)
	if !o.activity.announced {
		o.activity.announced, o.idleSince = true, max(since, o.ended)
		e := o.event(event.Idle, u.Time)
		e.Since = o.date(o.idleSince)
		defer o.send(e)
	}
	o.held = u.Time - o.idleSince
}

// Gap reports what was lost. If a phase could have come and gone unseen, the time is part of no phase.
func (o *Session) Gap(g profile.Gap) {
	e := o.event(event.Gap, g.Time)
	e.Lost, e.Reason = g.Lost, g.Reason
	if g.Reason == profile.Suspended {
		o.silence = [2]time.Duration{o.sampled, g.Time}
	} else if g.Lost > 0 {
		o.noteSilence(g.Time)
	}
	// The kernel can report a loss just after the first sample that follows it.
	if since, until := o.silence[0], o.silence[1]; until != 0 && g.Time-until < o.settings.MinPhase/4 {
		o.interrupt(g.Time, since)
		e.Since, o.silence = o.date(max(since, o.ended)), [2]time.Duration{}
	}
	o.send(e)
}

// End closes the present phase and sends the detach event.
func (o *Session) End(s profile.Summary) {
	o.hear(s.Time, 0)
	o.interrupt(s.Time, s.Time)
	e := o.event(event.Detach, s.Time)
	e.Reason, e.Detached = s.Reason, o.counts
	e.Samples, e.BranchEntries, e.Overhead = s.Samples, s.BranchEntries, round(100*s.Overhead, 2)
	o.send(e)
}

// Detector returns the auto detector, or nil if it is not the one in use.
func (o *Session) Detector() *detector.Auto {
	auto, _ := o.finder.(autoFinder)
	return auto.Auto
}

func (o *Session) event(kind event.Kind, at time.Duration) *event.Event {
	h := &o.header
	return &event.Event{Common: event.Common{Kind: kind, Time: o.date(at), Target: h.Target, PID: h.PID, Container: h.Container, Pod: h.Pod}}
}

func (o *Session) date(at time.Duration) event.Time { return event.Time{Time: o.header.Epoch.Add(at)} }

func round(x float64, decimals int) float64 {
	scale := math.Pow10(decimals)
	return math.Round(x*scale) / scale
}
