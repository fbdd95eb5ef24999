// Package observer turns one target's profile into events. It goes by the profile's own times, so
// it decides in a replay exactly as it did live.
package observer

import (
	"math"
	"time"

	"phased/detector"
	"phased/event"
	"phased/internal/profile"
)

// An Observer is a [profile.Sink] that runs a detector.
type Observer struct {
	settings Settings
	known    *detector.Library
	send     func(*event.Event)
	finder   finder
	changed  func(*detector.Change)
	header   profile.Header

	phase    *detector.Change // the present one
	previous int
	activity activity
	spending spending
	counts   event.Detached
}

// New returns an observer that gives its events to send. The settings must be valid. It keeps its
// phases in known, unless that is nil.
func New(settings Settings, known *detector.Library, send func(*event.Event)) *Observer {
	o := &Observer{settings: settings, known: known, send: send, activity: activity{window: max(time.Second, settings.MinPhase)}}
	o.changed = o.change
	o.finder, _ = settings.open(nil, nil) // sets the pace until there is a profile
	return o
}

// Begin sends the attach event.
func (o *Observer) Begin(h profile.Header) {
	o.header = h
	o.finder, _ = o.settings.open(h.Methods, o.known)
	e := o.event(event.Attach, h.Time)
	e.Attached = event.Attached{Source: string(h.Source), Transport: h.Transport, Detector: o.settings.Detector}
	o.send(e)
}

// Sample gives a sample to the detector.
func (o *Observer) Sample(s *profile.Sample) {
	if s.Kernel {
		return
	}
	o.counts.Words += uint64(len(s.Words))
	if !s.Directed {
		o.counts.SiteWords += uint64(len(s.Words))
	}
	o.finder.add(s, o.changed)
}

func (o *Observer) change(c *detector.Change) {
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
	o.phase, o.activity.announced = c, false
	o.spending.begin(c.Since)
	o.send(e)
}

// endPhase ends the present phase, if there is one.
func (o *Observer) endPhase(now, end time.Duration) {
	if o.phase == nil {
		return
	}
	end = max(end, o.phase.Since)
	e := o.event(event.PhaseEnd, now)
	e.Phase, e.Label = o.phase.Phase, o.phase.Label
	e.Ended = event.Ended{DurationMS: (end - o.phase.Since).Milliseconds(), Resources: o.spending.until(end)}
	o.phase, o.previous = nil, o.phase.Phase
	o.send(e)
}

// Usage notes what the target has used, and whether it has gone idle.
func (o *Observer) Usage(u profile.Usage) {
	o.header.Epoch = u.Epoch
	o.spending.add(u)
	since, idle := o.activity.add(u)
	if !idle {
		return
	}
	// The few samples of an idle program must not add up to a phase.
	o.finder.pause(since)
	o.endPhase(u.Time, since)
	if !o.activity.announced {
		o.activity.announced = true
		e := o.event(event.Idle, u.Time)
		e.Since = o.date(since)
		o.send(e)
	}
}

// Gap reports lost samples. The detector goes by the samples that it has, so it need not know.
func (o *Observer) Gap(g profile.Gap) {
	e := o.event(event.Gap, g.Time)
	e.Lost, e.Reason = g.Lost, g.Reason
	o.send(e)
}

// End closes the present phase and sends the detach event.
func (o *Observer) End(s profile.Summary) {
	o.finder.pause(s.Time)
	o.endPhase(s.Time, s.Time)
	e := o.event(event.Detach, s.Time)
	e.Reason, e.Detached = s.Reason, o.counts
	e.Samples, e.BranchEntries, e.Overhead = s.Samples, s.BranchEntries, round(100*s.Overhead, 2)
	o.send(e)
}

// Detector returns the auto detector, or nil if it is not the one in use.
func (o *Observer) Detector() *detector.Auto {
	auto, _ := o.finder.(autoFinder)
	return auto.Auto
}

func (o *Observer) event(kind event.Kind, at time.Duration) *event.Event {
	h := &o.header
	return &event.Event{Common: event.Common{Kind: kind, Time: o.date(at), Target: h.Target, PID: h.PID, Container: h.Container, Pod: h.Pod}}
}

func (o *Observer) date(at time.Duration) event.Time { return event.Time{Time: o.header.Epoch.Add(at)} }

func round(x float64, decimals int) float64 {
	scale := math.Pow10(decimals)
	return math.Round(x*scale) / scale
}
