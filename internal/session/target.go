package session

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"phased/collector"
	"phased/detector"
	"phased/event"
	"phased/internal/output"
	"phased/internal/output/state"
	"phased/internal/proc/discover"
	"phased/internal/profile/history"
	"phased/word/profile"
)

// A TargetSpec is a target as the user has described it.
type TargetSpec struct {
	Selector discover.Selector
	Sampling collector.Spec // without its processes
	Settings Settings
}

// A Target has an instance for each cgroup or process tree that matches it. The instances are sampled
// separately but share their phases, so a phase id means the same in all of them.
type Target struct {
	TargetSpec

	closed    bool // no new instances are made, though existing ones still gain processes
	monitor   *Monitor
	selector  discover.Selector
	phases    *state.Phases // nil until they can be opened
	instances []*instance

	failure   error             // why the phases could not be opened, or the latest process could not be sampled
	nextStart time.Time         // when to try again to open the phases
	refused   map[int]time.Time // when each process last failed to be sampled
	nearMiss  error             // why a process that may be the intended one does not match
	warned    bool              // a near miss has been reported
}

// retryInterval is the least time before a failed step is tried again.
const retryInterval = time.Second

// An instance is the sink of one [collector.Instance]. It feeds a session and, optionally, a recording or the history.
type instance struct {
	profile.Tee
	session   *Session
	recording *recording        // nil if there is none
	history   *history.Recorder // nil outside the daemon
	sampled   *collector.Instance
	group     string // see match
	name      output.InstanceKey
}

// recordingLatency limits what is lost to under a second if phased is killed while it records.
const recordingLatency = 250 * time.Millisecond

func (in *instance) Pace() profile.Pace {
	pace := in.session.Pace()
	if in.recording != nil {
		pace.Latency = min(pace.Latency, recordingLatency)
	} else if in.history != nil && in.history.IsOn() {
		pace.Latency = min(pace.Latency, history.MaxUnsaved)
	}
	return pace
}

func newTarget(spec TargetSpec, monitor *Monitor) *Target {
	return &Target{TargetSpec: spec, monitor: monitor, selector: spec.Selector.Normalised(), refused: map[int]time.Time{}}
}

// start tries to open the target's phases. If that works, it schedules a scan for the target's processes.
func (t *Target) start(now time.Time) {
	phases, err := t.monitor.state.Phases(t.Sampling.Name)
	t.phases, t.nextStart = phases, now.Add(retryInterval)
	if t.setFailure(err); err == nil {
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

// noteNearMiss warns, once, of a process that may be the intended one but does not match. Otherwise the
// target would wait for it with no explanation.
func (t *Target) noteNearMiss(p *discover.Process) {
	if t.nearMiss != nil || len(t.instances) > 0 {
		return
	}
	if t.nearMiss = t.selector.NearMiss(p); t.nearMiss != nil && !t.warned && t.monitor != nil {
		t.warned = true
		t.monitor.warn(fmt.Errorf("%s: %w", t.Sampling.Name, t.nearMiss))
	}
}

// Instances returns the number of instances that are being sampled.
func (t *Target) Instances() int { return len(t.instances) }

// isOpen reports whether the target can still take a process.
func (t *Target) isOpen() bool {
	return !t.closed || slices.ContainsFunc(t.instances, func(in *instance) bool { return in.group != "" })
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
	if at := slices.IndexFunc(t.instances, func(in *instance) bool { return p.group != "" && in.group == p.group }); at >= 0 {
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

// forgetFailures prepares for a scan. It clears the near miss, which the scan will find again, and
// forgets the refused processes that have exited or are now sampled.
func (t *Target) forgetFailures() {
	t.nearMiss = nil
	maps.DeleteFunc(t.refused, func(pid int, _ time.Time) bool { return t.monitor.Has(pid) || !discover.Look(pid).IsRunning() })
	if len(t.refused) == 0 && len(t.instances) > 0 {
		t.failure = nil
	}
}

// hasAncestorOf reports whether an instance holds an ancestor of p. If so, p will join that instance
// when the collector reads its fork.
func (t *Target) hasAncestorOf(p *discover.Process) bool {
	for pid := p.Parent(); pid != 0 && pid != os.Getpid(); pid = discover.Look(pid).Parent() {
		if slices.ContainsFunc(t.instances, func(in *instance) bool { return in.sampled.Has(pid) }) {
			return true
		}
	}
	return false
}

// attach starts a new instance for a process. If trace is not nil, the profile is also written to it.
func (t *Target) attach(p match, trace *recording) (err error) {
	in := &instance{recording: trace, group: p.group, name: output.InstanceKey{Target: t.Sampling.Name, PID: p.PID}}
	in.session = New(t.Settings, t.phases.Library, func(e *event.Event) {
		t.phases.Touch()
		if trace != nil {
			trace.Announce(e)
		}
		if in.history != nil {
			in.history.Announce(e)
		}
		t.monitor.send(e, in.session.Stacks())
	})
	if in.Tee = (profile.Tee{in.session}); trace != nil {
		in.Tee = append(in.Tee, trace)
	}
	if store := t.monitor.History; store != nil {
		in.history = store.NewRecorder(t.Settings.marshal(), t.Sampling.Rate > 0)
		in.Tee = append(in.Tee, in.history)
	}
	spec := t.Sampling
	spec.PIDs, spec.Paths = []int{p.PID}, trace != nil
	spec.Container, spec.Pod = p.Container()
	if in.sampled, err = t.monitor.Attach(spec, in); err == nil {
		t.instances = append(t.instances, in)
	}
	return err
}

// update runs once a round. It drops ended instances, advances the rules, and opens or saves the phases.
func (t *Target) update(now time.Time) {
	t.instances = slices.DeleteFunc(t.instances, func(in *instance) bool { return in.sampled.Ended() })
	for _, in := range t.instances {
		t.monitor.Rules.ReviewWaits(in.name, in.session.Held(), in.session.presentWaits)
		t.monitor.Rules.Advance(in.name.Target, in.name.PID, in.session.Held())
	}
	if t.phases == nil && now.After(t.nextStart) {
		t.start(now)
	}
	if t.phases == nil || !t.phases.Due(now) {
		return
	}
	var running []*detector.Auto
	for _, in := range t.instances {
		if auto := in.session.Detector(); auto != nil {
			running = append(running, auto)
		}
	}
	t.phases.Save(now, running)
}

// Status returns the status of each instance, or a single waiting status if there is none.
func (t *Target) Status() (all []event.TargetStatus) {
	for _, in := range t.instances {
		if in.sampled.Ended() {
			continue
		}
		samples, cost := in.sampled.Progress()
		status := t.monitor.Present[in.name].Status()
		status.Samples, status.Overhead, status.Cores = samples, round(100*cost, 2), round(in.sampled.Cores(), 2)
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
