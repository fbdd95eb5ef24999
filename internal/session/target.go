package session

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
	"phased/internal/output"
	"phased/internal/output/state"
	"phased/internal/proc/discover"
	"phased/word/profile"
)

// A TargetSpec is a target as the user has described it.
type TargetSpec struct {
	Selector discover.Selector
	Sampling collector.Spec // without its processes
	Settings Settings
}

// A Target has an instance for each cgroup or process tree that matches it. They are sampled apart and
// share their phases, so an id means the same in all of them.
type Target struct {
	TargetSpec

	closed    bool // it takes no new instances, though those that it has still take new processes
	monitor   *Monitor
	selector  discover.Selector
	phases    *state.Phases // nil until they can be opened
	instances []*instance

	failure   error             // why it cannot start, or the last process could not be sampled
	nextStart time.Time         // when to try its phases again
	refused   map[int]time.Time // when each process last failed to be sampled
	nearMiss  error             // about a process that nearly matches
	warned    bool              // it has warned of one
}

// retryInterval is the least time between tries of what has failed.
const retryInterval = time.Second

// An instance is the sink of one sampled target.
type instance struct {
	profile.Tee
	session *Session
	sampled *collector.Instance
	group   string
	name    output.Instance
}

// recordingLatency keeps what a killed recorder loses under a second.
const recordingLatency = 250 * time.Millisecond

func (i *instance) Pace() profile.Pace {
	pace := i.session.Pace()
	if len(i.Tee) > 1 {
		pace.Latency = min(pace.Latency, recordingLatency)
	}
	return pace
}

func newTarget(spec TargetSpec, monitor *Monitor) *Target {
	return &Target{TargetSpec: spec, monitor: monitor, selector: spec.Selector.Normalised(), refused: map[int]time.Time{}}
}

func (t *Target) openPhases() error {
	phases, err := t.monitor.state.Phases(t.Sampling.Name)
	if err == nil {
		t.phases = phases
	}
	return err
}

// start opens the target's phases, and has its processes looked for if it could.
func (t *Target) start(now time.Time) {
	t.nextStart = now.Add(retryInterval)
	if t.setFailure(t.openPhases()); t.phases != nil {
		t.monitor.nextScan = now
	}
}

// setFailure warns of a failure unless it is the same as the last.
func (t *Target) setFailure(err error) {
	if err != nil && (t.failure == nil || t.failure.Error() != err.Error()) {
		t.monitor.warn(fmt.Errorf("%s: %w", t.Sampling.Name, err))
	}
	t.failure = err
}

// noteNearMiss keeps a target from waiting in silence for a process that is there, but cannot be matched.
func (t *Target) noteNearMiss(p *discover.Process) {
	if t.nearMiss != nil || len(t.instances) > 0 {
		return
	}
	if t.nearMiss = t.selector.Doubt(p); t.nearMiss != nil && !t.warned && t.monitor != nil {
		t.warned = true
		t.monitor.warn(fmt.Errorf("%s: %w", t.Sampling.Name, t.nearMiss))
	}
}

// Instances returns how many are being sampled.
func (t *Target) Instances() int { return len(t.instances) }

// isOpen reports whether any process could be of interest.
func (t *Target) isOpen() bool {
	return !t.closed || slices.ContainsFunc(t.instances, func(i *instance) bool { return i.group != "" })
}

// takeOnly starts to sample the given processes, and closes the target to others.
func (t *Target) takeOnly(found []match, trace *recording) error {
	first := found[0]
	if err := t.attach(first, trace); err != nil {
		return err
	}
	for _, other := range found[1:] {
		if trace != nil && !t.monitor.Has(other.PID) && (other.group == "" || other.group != first.group) {
			return fmt.Errorf("pids %d and %d both match, and a trace holds one target: choose with -p PID", first.PID, other.PID)
		}
		t.take(other)
	}
	t.closed = true
	return nil
}

// take adds a matching process to its group's instance or to a new one, and warns if it cannot.
func (t *Target) take(p match) {
	tried, triedBefore := t.refused[p.PID]
	if t.phases == nil || time.Since(tried) < retryInterval || t.monitor.Has(p.PID) || t.hasAncestorOf(p.Process) {
		return
	}
	var err error
	if at := slices.IndexFunc(t.instances, func(i *instance) bool { return p.group != "" && i.group == p.group }); at >= 0 {
		err = t.instances[at].sampled.Add([]int{p.PID})
	} else if !t.closed {
		err = t.attach(p, nil)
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
	t.nearMiss = nil
	maps.DeleteFunc(t.refused, func(pid int, _ time.Time) bool { return t.monitor.Has(pid) || !discover.Look(pid).IsRunning() })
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

// attach makes an instance of a process. Its profile also goes to the trace, unless that is nil.
func (t *Target) attach(p match, trace *recording) (err error) {
	i := &instance{group: p.group, name: output.Instance{Target: t.Sampling.Name, PID: p.PID}}
	i.session = New(t.Settings, t.phases.Library, func(e *event.Event) {
		t.phases.Touch()
		t.monitor.send(e)
	})
	if i.Tee = (profile.Tee{i.session}); trace != nil {
		i.Tee = append(i.Tee, trace)
	}
	spec := t.Sampling
	spec.PIDs, spec.Paths = []int{p.PID}, trace != nil
	spec.Container, spec.Pod = p.Container()
	if i.sampled, err = t.monitor.Attach(spec, i); err == nil {
		t.instances = append(t.instances, i)
	}
	return err
}

func (t *Target) tend(now time.Time) {
	t.instances = slices.DeleteFunc(t.instances, func(i *instance) bool { return i.sampled.Ended() })
	for _, i := range t.instances {
		t.monitor.Rules.Advance(i.name.Target, i.name.PID, i.session.Held())
	}
	if t.phases == nil && now.After(t.nextStart) {
		t.start(now)
	}
	if t.phases == nil || !t.phases.Due(now) {
		return
	}
	var running []*detector.Auto
	for _, i := range t.instances {
		if auto := i.session.Detector(); auto != nil {
			running = append(running, auto)
		}
	}
	t.phases.Save(now, running)
}

// Status says how each instance stands, or that there is none.
func (t *Target) Status() (all []event.TargetStatus) {
	for _, i := range t.instances {
		if i.sampled.Ended() {
			continue
		}
		samples, cost := i.sampled.Progress()
		status := t.monitor.Present[i.name].Status()
		status.Samples, status.Overhead = samples, math.Round(cost*1e4)/100
		all = append(all, status)
	}
	failure := t.failure
	if all == nil {
		all, failure = []event.TargetStatus{{Target: t.Sampling.Name, State: event.Waiting}}, cmp.Or(failure, t.nearMiss)
	}
	if failure != nil {
		all[0].Error = failure.Error()
	}
	return all
}
