package watcher

import (
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"phased/collector"
	"phased/detector"
	"phased/event"
	"phased/internal/discover"
	"phased/internal/observer"
	"phased/internal/profile"
	"phased/internal/state"
)

// A Target is a wish and its instances: each cgroup or process tree that matches it. They are
// sampled apart and share their phases, so an id means the same in all of them.
type Target struct {
	Wish
	// Closed stops new instances from being taken on. Those that there are still get new processes.
	Closed bool

	watcher   *Watcher
	selector  discover.Selector
	phases    *state.Phases
	instances []*instance
	failure   error
}

// An instance is the sink of one sampled target.
type instance struct {
	profile.Tee
	observer *observer.Observer
	sampled  *collector.Target
	group    string
	status   event.TargetStatus
}

// recordingLatency keeps what a killed recorder loses under a second.
const recordingLatency = 250 * time.Millisecond

func (i *instance) Pace() profile.Pace {
	pace := i.observer.Pace()
	if len(i.Tee) > 1 {
		pace.Latency = min(pace.Latency, recordingLatency)
	}
	return pace
}

// Known returns the target's phases.
func (t *Target) Known() *detector.Library { return t.phases.Library }

// Instances returns how many are being sampled.
func (t *Target) Instances() int { return len(t.instances) }

// isOpen reports whether any process could be of interest.
func (t *Target) isOpen() bool {
	return !t.Closed || slices.ContainsFunc(t.instances, func(i *instance) bool { return i.group != "" })
}

// Take adds a matching process to its group's instance or to a new one, and warns if it cannot.
func (t *Target) Take(p *discover.Process, group string) {
	if t.watcher.Has(p.PID) || t.hasAncestorOf(p) {
		return
	}
	var err error
	if at := slices.IndexFunc(t.instances, func(i *instance) bool { return group != "" && i.group == group }); at >= 0 {
		err = t.instances[at].sampled.Add([]int{p.PID})
	} else if !t.Closed {
		err = t.Attach(p, group, nil)
	}
	if err != nil && !discover.Look(p.PID).IsRunning() {
		return
	}
	if err != nil && (t.failure == nil || t.failure.Error() != err.Error()) {
		t.watcher.options.Warn(fmt.Errorf("%s: %w", t.Spec.Name, err))
	}
	t.failure = err
}

// hasAncestorOf reports whether a process will join an instance as soon as its fork is heard of.
func (t *Target) hasAncestorOf(p *discover.Process) bool {
	for pid := p.Parent(); pid != 0 && pid != os.Getpid(); pid = discover.Look(pid).Parent() {
		if slices.ContainsFunc(t.instances, func(i *instance) bool { return i.sampled.Has(pid) }) {
			return true
		}
	}
	return false
}

// Attach makes an instance of a process. Its profile also goes to recording, unless that is nil.
func (t *Target) Attach(p *discover.Process, group string, recording profile.Sink) (err error) {
	i := &instance{group: group}
	i.observer = observer.New(t.Settings, t.phases.Library, func(e *event.Event) {
		i.note(e)
		t.phases.Touch()
		t.watcher.options.Send(e)
	})
	if i.Tee = (profile.Tee{i.observer}); recording != nil {
		i.Tee = append(i.Tee, recording)
	}
	spec := t.Spec
	spec.PIDs, spec.Paths = []int{p.PID}, recording != nil
	spec.Container, spec.Pod = p.Container()
	if i.sampled, err = t.watcher.Attach(spec, i); err == nil {
		t.instances = append(t.instances, i)
	}
	return err
}

func (i *instance) note(e *event.Event) {
	s := &i.status
	switch e.Kind {
	case event.Attach:
		*s = event.TargetStatus{Target: e.Target, PID: e.PID, Container: e.Container, Pod: e.Pod, Source: e.Source, State: event.Starting, Since: e.Time}
	case event.PhaseStart:
		s.State, s.Phase, s.Label, s.Since = event.InPhase, e.Phase, e.Label, e.Since
	case event.Idle:
		s.State, s.Phase, s.Label, s.Since = event.Idling, 0, "", e.Since
	case event.PhaseEnd:
		s.State, s.Phase, s.Label, s.Since = event.Starting, 0, "", e.Time
	}
}

func (t *Target) tend(now time.Time) {
	t.instances = slices.DeleteFunc(t.instances, func(i *instance) bool { return i.sampled.Ended() })
	if !t.phases.Due(now) {
		return
	}
	var running []*detector.Auto
	for _, i := range t.instances {
		if auto := i.observer.Detector(); auto != nil && i.status.State == event.InPhase {
			running = append(running, auto)
		}
	}
	t.phases.Save(now, running)
}

// Status says how each instance stands, or that there is none.
func (t *Target) Status() (all []event.TargetStatus) {
	for _, i := range t.instances {
		samples, cost := i.sampled.Progress()
		i.status.Samples, i.status.Overhead = samples, math.Round(cost*1e4)/100
		all = append(all, i.status)
	}
	if all == nil {
		all = []event.TargetStatus{{Target: t.Spec.Name, State: event.Waiting}}
	}
	if t.failure != nil {
		all[0].Error = t.failure.Error()
	}
	return all
}
