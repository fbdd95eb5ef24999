package watcher

import (
	"cmp"
	"fmt"
	"maps"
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
	phases    *state.Phases // nil until they can be opened
	instances []*instance

	failure   error             // why it cannot start, or the last process could not be sampled
	nextStart time.Time         // when to try its phases again
	refused   map[int]time.Time // when each process last failed to be sampled
	doubt     error             // about a process that nearly matches
	doubted   bool              // it has warned of one
}

// retryInterval is the least time between tries of what has failed.
const retryInterval = time.Second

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

func (t *Target) openPhases() error {
	phases, err := t.watcher.options.State.Phases(t.Spec.Name)
	if err == nil {
		t.phases = phases
	}
	return err
}

// start opens the target's phases, and has its processes looked for if it could.
func (t *Target) start(now time.Time) {
	t.nextStart = now.Add(retryInterval)
	if t.setFailure(t.openPhases()); t.phases != nil {
		t.watcher.nextScan = now
	}
}

// setFailure warns of a failure unless it is the same as the last.
func (t *Target) setFailure(err error) {
	if err != nil && (t.failure == nil || t.failure.Error() != err.Error()) {
		t.watcher.options.Warn(fmt.Errorf("%s: %w", t.Spec.Name, err))
	}
	t.failure = err
}

// noteDoubt keeps a target from waiting in silence for a process that is there, but cannot be matched.
func (t *Target) noteDoubt(p *discover.Process) {
	if t.doubt != nil || len(t.instances) > 0 {
		return
	}
	if t.doubt = t.selector.Doubt(p); t.doubt != nil && !t.doubted {
		t.doubted = true
		t.watcher.options.Warn(fmt.Errorf("%s: %w", t.Spec.Name, t.doubt))
	}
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
	tried, triedBefore := t.refused[p.PID]
	if t.phases == nil || time.Since(tried) < retryInterval || t.watcher.Has(p.PID) || t.hasAncestorOf(p) {
		return
	}
	var err error
	if at := slices.IndexFunc(t.instances, func(i *instance) bool { return group != "" && i.group == group }); at >= 0 {
		err = t.instances[at].sampled.Add([]int{p.PID})
	} else if !t.Closed {
		err = t.Attach(p, group, nil)
	}
	if err != nil && triedBefore {
		t.refused[p.PID], t.failure = time.Now(), err
		return
	}
	delete(t.refused, p.PID)
	switch {
	case err == nil && len(t.refused) == 0:
		t.failure = nil
	case err != nil && discover.Look(p.PID).IsRunning():
		t.refused[p.PID] = time.Now()
		t.setFailure(err)
	}
}

// forgetFailures drops what a scan is about to find again, and the processes that no longer need a try.
func (t *Target) forgetFailures() {
	t.doubt = nil
	maps.DeleteFunc(t.refused, func(pid int, _ time.Time) bool { return t.watcher.Has(pid) || !discover.Look(pid).IsRunning() })
	if len(t.refused) == 0 && len(t.instances) > 0 {
		t.failure = nil
	}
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
	for _, i := range t.instances {
		t.watcher.options.Held(i.status.Target, i.status.PID, i.observer.Held())
	}
	if t.phases == nil && now.After(t.nextStart) {
		t.start(now)
	}
	if t.phases == nil || !t.phases.Due(now) {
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
	failure := t.failure
	if all == nil {
		all, failure = []event.TargetStatus{{Target: t.Spec.Name, State: event.Waiting}}, cmp.Or(failure, t.doubt)
	}
	if failure != nil {
		all[0].Error = failure.Error()
	}
	return all
}
