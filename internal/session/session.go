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

// A Session is a [profile.Sink] that runs a detector. It uses only the times in the profile, so a replay
// gives exactly the events of the live run.
type Session struct {
	settings Settings
	known    *detector.Library
	send     func(*event.Event)
	detector phaseDetector
	changed  func(*detector.Change) // s.change, bound once so that a sample allocates nothing
	header   profile.Header

	phase     *detector.Change // the start of the present phase, or nil
	unsampled [2]time.Duration // the start and end of the latest long stretch without samples
	previous  int              // the id of the previous phase
	began     time.Duration    // when the present or the previous phase began
	ended     time.Duration    // when the previous phase ended
	sampled   time.Duration    // the time of the latest sample
	ownWork   time.Duration    // the time of the latest that was not a JIT compiler's
	lastInput time.Duration    // the time of the latest sample or reading
	idleSince time.Duration
	held      time.Duration // see Held
	idleness  idleTracker
	resources resourceMeter
	waits     waitLog
	warmup    *warmup // nil once it is over
	counts    event.Detached
}

// New returns a session that passes its events to send. The settings must be valid. Phases are looked up
// in and added to known, which may be nil.
func New(settings Settings, known *detector.Library, send func(*event.Event)) *Session {
	s := &Session{settings: settings, known: known, send: send, idleness: idleTracker{window: max(time.Second, settings.MinPhase)}}
	s.changed = s.change
	s.detector, _ = settings.open(nil, nil) // Pace needs a detector before Begin
	return s
}

// Begin sends the attach event.
func (s *Session) Begin(h profile.Header) {
	s.header, s.sampled, s.lastInput = h, h.Time, h.Time
	s.detector, _ = s.settings.open(h.Methods, s.known)
	s.warmup = new(warmup)
	e := s.event(event.Attach, h.Time)
	e.Attached = event.Attached{Source: string(h.Source), Transport: h.Transport, Detector: s.settings.Detector, Runtimes: h.Runtimes}
	s.send(e)
}

// Sample gives a sample to the detector.
func (s *Session) Sample(sample *profile.Sample) {
	s.noteInput(sample.Time, sample.Period)
	s.noteUnsampled(sample.Time)
	s.count(sample)
	compiling := isCompiling(sample, s.header.Methods)
	if s.warmup != nil {
		s.warmup.add(sample, compiling)
	}
	// A compiler's bursts beside the program would cut its phases into pieces. Alone, it is a phase.
	if !compiling {
		s.ownWork = sample.Time
	}
	if !compiling || sample.Time-s.ownWork > s.settings.MinPhase {
		s.detector.add(sample, s.changed)
	}
	s.followWarmup()
}

// followWarmup sends the steady event when it is due.
func (s *Session) followWarmup() {
	switch w := s.warmup; {
	case w == nil:
	case s.phase == nil: // a phase that is yet to be recognised may have begun this long ago
		w.settle(0, s.sampled-10*s.settings.MinPhase)
	case !w.isOver():
		w.settle(s.phase.Phase, s.detector.Confirmed())
	default:
		e := s.event(event.Steady, s.sampled)
		e.Since, s.warmup = s.date(w.calmSince), nil
		s.send(e)
	}
}

func (s *Session) count(sample *profile.Sample) {
	s.sampled = sample.Time
	s.counts.Words += uint64(len(sample.Words))
	if !sample.Directed {
		s.counts.SiteWords += uint64(len(sample.Words))
	}
}

// Stacks returns a sample of the present phase's stacks.
func (s *Session) Stacks() detector.Stacks {
	if s.phase == nil {
		return nil
	}
	return s.phase.Stacks
}

// noteInput ends the phase if neither a sample nor a reading has come for long enough to mean idleness.
// That happens when the profile has no readings, or when phased itself was not running.
func (s *Session) noteInput(now, period time.Duration) {
	if now-s.lastInput > max(s.idleness.window*3/2, 10*period) {
		s.interrupt(now, s.sampled)
	}
	s.lastInput = now
}

// noteUnsampled remembers the latest stretch without samples that was long enough to hide a phase.
func (s *Session) noteUnsampled(now time.Duration) {
	if now-s.sampled >= s.settings.MinPhase {
		s.unsampled = [2]time.Duration{s.sampled, now}
	}
}

// interrupt ends the present phase, if there is one, and restarts the detection. A phase ends no earlier
// than the sample at which it was recognised.
func (s *Session) interrupt(now, end time.Duration) {
	if s.phase != nil {
		end = max(end, s.phase.Time)
	}
	s.detector.pause(end)
	s.endPhase(now, end)
}

// Held returns how long the present phase or idleness has certainly lasted. That is less than the time
// since it began, because a change is recognised some time after it happens.
func (s *Session) Held() time.Duration { return s.held }

func (s *Session) change(c *detector.Change) {
	s.endPhase(c.Time, c.Since)
	if c.Phase == 0 {
		return
	}
	e := s.event(event.PhaseStart, c.Time)
	e.Since, e.Phase, e.Label = s.date(c.Since), c.Phase, c.Label
	e.Started = event.Started{Previous: s.previous, Seen: c.Seen, Similarity: round(c.Similarity, 2), Path: c.Path}
	for _, t := range c.Threads {
		e.Threads = append(e.Threads, event.Thread{Name: t.Name, Process: t.Process, Share: round(t.Share, 2)})
	}
	for _, share := range c.Top {
		e.Top = append(e.Top, event.Function{Function: share.Function, Object: share.Object, Share: round(share.Share, 3)})
	}
	if next := c.Next; next != nil {
		e.Next = &event.Next{Phase: next.Phase, InMS: next.In.Milliseconds(), Confidence: min(0.99, round(next.Confidence, 2))}
	}
	s.phase, s.idleness.announced, s.held = c, false, min(c.Time-c.Since, s.settings.MinPhase)
	s.began, e.Waits = c.Since, event.ChiefWaits(s.presentWaits(), event.MaxWaits)
	s.resources.begin(c.Since)
	s.send(e)
}

// endPhase ends the present phase, if there is one.
func (s *Session) endPhase(now, end time.Duration) {
	if s.phase == nil {
		return
	}
	end = max(end, s.phase.Since)
	if s.warmup != nil {
		s.warmup.settle(s.phase.Phase, end-1)
	}
	s.waits.endVisit(s.phase.Phase, s.phase.Since, end)
	e := s.event(event.PhaseEnd, now)
	e.Phase, e.Label = s.phase.Phase, s.phase.Label
	e.Ended = event.Ended{DurationMS: (end - s.phase.Since).Milliseconds(), Resources: s.resources.during(s.phase.Since, end)}
	s.phase, s.previous, s.ended, s.held = nil, s.phase.Phase, end, 0
	s.send(e)
}

// Usage records what the instance has used, and sends an idle event if it has gone idle.
func (s *Session) Usage(u profile.Usage) {
	s.noteInput(u.Time, 0)
	s.header.Epoch = u.Epoch
	if s.resources.add(u); s.warmup != nil && u.Detail != nil {
		s.warmup.resident = u.Detail.Resident
	}
	since, idle := s.idleness.add(u, s.sampled)
	if !idle {
		if s.phase != nil {
			s.held = max(s.held, min(s.detector.Confirmed(), s.idleness.busyUntil())-s.phase.Since)
		}
		return
	}
	// The few samples of an idle program must not add up to a phase.
	s.interrupt(u.Time, since)
	// A look follows the reading at which the instance is first found quiet, and the event should have its waits.
	if s.waits.busy {
		s.waits.busy = false
		return
	}
	s.announceIdle(u.Time)
}

// announceIdle sends the idle event, unless that has been done.
func (s *Session) announceIdle(now time.Duration) {
	if !s.idleness.announced {
		s.idleness.announced, s.idleSince = true, max(s.idleness.readings[0].lastRan, s.ended)
		e := s.event(event.Idle, now)
		e.Since, e.Waits = s.date(s.idleSince), event.ChiefWaits(s.presentWaits(), event.MaxWaits)
		defer s.send(e)
	}
	s.held = now - s.idleSince
}

// Gap sends a gap event. If the gap was long enough to hide a phase, it also ends the present phase.
func (s *Session) Gap(g profile.Gap) {
	e := s.event(event.Gap, g.Time)
	e.Lost, e.Reason = g.Lost, g.Reason
	if g.Reason == profile.Suspended {
		s.unsampled = [2]time.Duration{s.sampled, g.Time}
	} else if g.Lost > 0 || g.Reason == profile.RingFull {
		s.noteUnsampled(g.Time)
	}
	// The kernel can report a loss just after the first sample that follows it.
	if since, until := s.unsampled[0], s.unsampled[1]; until != 0 && g.Time-until < s.settings.MinPhase {
		s.interrupt(g.Time, since)
		e.Since, s.unsampled = s.date(max(since, s.ended)), [2]time.Duration{}
	}
	s.send(e)
}

// End closes the present phase and sends the detach event.
func (s *Session) End(summary profile.Summary) {
	s.noteInput(summary.Time, 0)
	s.interrupt(summary.Time, summary.Time)
	e := s.event(event.Detach, summary.Time)
	e.Reason, e.Detached = summary.Reason, s.counts
	e.Samples, e.BranchEntries, e.Overhead = summary.Samples, summary.BranchEntries, round(100*summary.Overhead, 2)
	s.send(e)
}

// Detector returns the auto detector, or nil if it is not the one in use.
func (s *Session) Detector() *detector.Auto {
	auto, _ := s.detector.(autoAdapter)
	return auto.Auto
}

func (s *Session) event(kind event.Kind, at time.Duration) *event.Event {
	h := &s.header
	return &event.Event{Common: event.Common{Kind: kind, Time: s.date(at), Target: h.Target, PID: h.PID, Container: h.Container, Pod: h.Pod}}
}

func (s *Session) date(at time.Duration) event.Time { return event.Time{Time: s.header.Epoch.Add(at)} }

func round(x float64, decimals int) float64 {
	scale := math.Pow10(decimals)
	return math.Round(x*scale) / scale
}
