package session

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"phased/collector"
	"phased/detector"
	"phased/event"
	"phased/internal/output"
	"phased/internal/output/rules"
	"phased/internal/output/state"
	"phased/internal/proc/discover"
	"phased/internal/profile/history"
	"phased/word/profile"
)

// A Monitor samples the processes that match its targets, as they start and exit. Only Status, Ask and Do
// are safe to call from other goroutines while Run is running.
type Monitor struct {
	*collector.Collector // nil until Start
	Outputs              output.Set
	Rules                *rules.Engine
	Present              output.Present
	History              *history.Store // optional
	Targets              []*Target      // a process belongs to the first that matches it

	warn      func(error)
	observe   func(*event.Event)
	state     *state.Folder
	appeared  map[int]bool // the pids that the collector has announced since the last round
	recheck   []int        // the pids to match again at the next poll
	activity  *discover.Activity
	nextScan  time.Time
	nextPoll  time.Time
	pollTimer *time.Timer // wakes Run at nextPoll; nil if no poll is due
}

// NewMonitor returns a monitor with no outputs, rules or targets. If observe is not nil, it is called
// with each event before Present is updated.
func NewMonitor(dryRun bool, warn func(error), observe func(*event.Event)) *Monitor {
	return &Monitor{Rules: rules.Start(dryRun, warn), Present: output.Present{}, warn: warn, observe: observe, appeared: map[int]bool{}}
}

// Start opens the collector. Targets save their phases in folder, which may be nil.
func (m *Monitor) Start(source profile.Source, folder *state.Folder) (err error) {
	m.state = folder
	m.Collector, err = collector.New(collector.Options{Source: source, Warn: m.warn, OnExec: func(pid int) { m.appeared[pid] = true }})
	return err
}

func (m *Monitor) send(e *event.Event, stacks detector.Stacks) {
	if m.observe != nil {
		m.observe(e)
	}
	m.Present.Note(e)
	m.Outputs.Send(e)
	m.Rules.Send(e, stacks)
}

// Add adds a target, or fails if its saved phases cannot be opened. The next [Monitor.Scan] finds its processes.
func (m *Monitor) Add(spec TargetSpec) (_ *Target, err error) {
	t := newTarget(spec, m)
	if t.phases, err = m.state.Phases(spec.Sampling.Name); err != nil {
		return nil, err
	}
	m.Targets = append(m.Targets, t)
	return t, nil
}

// AddWithRetry is like [Monitor.Add], but if the saved phases cannot be opened it warns and keeps trying.
func (m *Monitor) AddWithRetry(spec TargetSpec) {
	t := newTarget(spec, m)
	t.start(time.Now())
	m.Targets = append(m.Targets, t)
}

// Remove detaches from a target's processes, and saves its phases.
func (m *Monitor) Remove(t *Target, reason string) error {
	for _, in := range t.instances {
		in.sampled.Detach(reason)
	}
	m.Targets = slices.DeleteFunc(m.Targets, func(other *Target) bool { return other == t })
	if t.phases == nil {
		return nil
	}
	return t.phases.Close()
}

// Run samples until ctx ends, or until more reports false.
func (m *Monitor) Run(ctx context.Context, more func() bool) error {
	// Sampling needs about a hundredth of a core. Given more than one core, the Go runtime wakes a second
	// thread for each goroutine that starts, and keeps memory for each core.
	runtime.GOMAXPROCS(1)
	return m.Collector.Run(ctx, func() bool {
		now, looking := time.Now(), false
		for _, t := range m.Targets {
			t.update(now)
			looking = looking || t.isOpen()
		}
		if m.WakeOnExec(looking); looking {
			m.search(now)
		}
		clear(m.appeared)
		m.saveHistory(now)
		return more()
	})
}

// saveHistory saves what cannot wait for the next round, so that the history needs no wakes of its own.
func (m *Monitor) saveHistory(now time.Time) {
	if m.History == nil {
		return
	}
	next := now.Add(m.NextRound())
	for _, t := range m.Targets {
		for _, in := range t.instances {
			in.history.Save(now, next)
		}
	}
}

// ErrStuck is what to report when [Monitor.Ask] fails.
var ErrStuck = errors.New("the sampling loop does not answer")

// Ask runs f on Run's goroutine and waits for it. If f cannot start in time, Ask returns false and f never runs.
func (m *Monitor) Ask(f func()) bool {
	const timeout = 5 * time.Second
	started, done := make(chan struct{}), make(chan struct{})
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	m.Do(func() {
		select {
		case started <- struct{}{}:
			f()
			close(done)
		case <-ctx.Done():
		}
	})
	select {
	case <-started:
		<-done
		return true
	case <-ctx.Done():
		return false
	}
}

// Status returns the status of every target. If function is not empty, that says which instances are running it.
func (m *Monitor) Status(function string) event.Report {
	report := event.Report{Targets: []event.TargetStatus{}}
	answered := m.Ask(func() {
		for _, t := range m.Targets {
			report.Targets = append(report.Targets, t.Status()...)
		}
		for i, t := range report.Targets {
			report.Targets[i].Matches = function != "" && m.Rules.Runs(output.InstanceKey{Target: t.Target, PID: t.PID}, function)
		}
	})
	if !answered {
		report.Error = ErrStuck.Error()
	}
	return report
}

// Close detaches from all targets, undoes the rules, and closes the outputs.
func (m *Monitor) Close(reason string) (err error) {
	for len(m.Targets) > 0 {
		err = errors.Join(err, m.Remove(m.Targets[0], reason))
	}
	if m.Collector != nil {
		err = errors.Join(err, m.Collector.Close())
	}
	return errors.Join(err, m.Rules.Close(), m.Outputs.Close(), m.History.Close())
}
