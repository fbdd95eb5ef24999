package session

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"phased/collector"
	"phased/event"
	"phased/internal/output"
	"phased/internal/output/rules"
	"phased/internal/output/state"
	"phased/internal/proc/discover"
	"phased/word/profile"
)

// A Monitor samples the processes that match its targets, as they come and go. Only Status, Ask and Do
// may be called from another goroutine than Run's.
type Monitor struct {
	*collector.Collector // nil until Start
	Outputs              output.Set
	Rules                *rules.Engine
	Present              output.Present

	warn     func(error)
	observe  func(*event.Event)
	state    *state.Folder
	targets  []*Target
	appeared map[int]bool // since the last round
	again    []int        // to look at once more
	activity *discover.Activity
	nextScan time.Time
	nextPoll time.Time
	alarm    *time.Timer // for the next poll; nil if none is wanted
}

// NewMonitor returns a monitor with no outputs, rules or targets. Observe, unless it is nil, sees each
// event before Present does.
func NewMonitor(dryRun bool, warn func(error), observe func(*event.Event)) *Monitor {
	return &Monitor{Rules: rules.Start(dryRun, warn), Present: output.Present{}, warn: warn, observe: observe, appeared: map[int]bool{}}
}

// Start opens the collector. Targets keep their phases in the folder, unless that is nil.
func (w *Monitor) Start(source profile.Source, folder *state.Folder) (err error) {
	w.state = folder
	w.Collector, err = collector.New(collector.Options{Source: source, Warn: w.warn, Appeared: func(pid int) { w.appeared[pid] = true }})
	return err
}

func (w *Monitor) send(e *event.Event) {
	if w.observe != nil {
		w.observe(e)
	}
	w.Present.Note(e)
	w.Outputs.Send(e)
	w.Rules.Send(e)
}

// Targets returns the targets, in the order in which they were added.
func (w *Monitor) Targets() []*Target { return w.targets }

// Add adds a target, or fails if its saved phases cannot be opened. Its processes are looked for at
// the next [Monitor.Scan].
func (w *Monitor) Add(spec TargetSpec) (*Target, error) {
	t := newTarget(spec, w)
	if err := t.openPhases(); err != nil {
		return nil, err
	}
	w.targets = append(w.targets, t)
	return t, nil
}

// Keep is like [Monitor.Add], but keeps a target that cannot start, and tries it again until it can.
func (w *Monitor) Keep(spec TargetSpec) {
	t := newTarget(spec, w)
	t.start(time.Now())
	w.targets = append(w.targets, t)
}

// Sort orders the targets. A process goes to the first that matches it.
func (w *Monitor) Sort(compare func(a, b *Target) int) { slices.SortStableFunc(w.targets, compare) }

// Remove detaches from a target's processes, and saves its phases.
func (w *Monitor) Remove(t *Target, reason string) error {
	for _, i := range t.instances {
		i.sampled.Detach(reason)
	}
	w.targets = slices.DeleteFunc(w.targets, func(other *Target) bool { return other == t })
	if t.phases == nil {
		return nil
	}
	return t.phases.Close()
}

// Run samples until ctx ends, or until more reports false.
func (w *Monitor) Run(ctx context.Context, more func() bool) error {
	// Sampling needs a hundredth of a core. With more than one, the Go runtime wakes a second thread for
	// each goroutine that starts, and keeps memory for each core.
	runtime.GOMAXPROCS(1)
	return w.Collector.Run(ctx, func() bool {
		now, looking := time.Now(), false
		for _, t := range w.targets {
			t.tend(now)
			looking = looking || t.isOpen()
		}
		if w.LookOut(looking); looking {
			w.search(now)
		}
		clear(w.appeared)
		return more()
	})
}

// ErrStuck is what to report when [Monitor.Ask] fails.
var ErrStuck = errors.New("the sampling loop does not answer")

// Ask runs f on Run's goroutine, and reports whether that happened in time. If not, it never will.
func (w *Monitor) Ask(f func()) bool {
	const patience = 5 * time.Second
	started, done := make(chan struct{}), make(chan struct{})
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	w.Do(func() {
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

// Status says how each target stands.
func (w *Monitor) Status() event.Report {
	report := event.Report{Targets: []event.TargetStatus{}}
	answered := w.Ask(func() {
		for _, t := range w.targets {
			report.Targets = append(report.Targets, t.Status()...)
		}
	})
	if !answered {
		report.Error = ErrStuck.Error()
	}
	return report
}

// Close detaches from all targets, undoes the rules, and closes the outputs.
func (w *Monitor) Close(reason string) (err error) {
	for len(w.targets) > 0 {
		err = errors.Join(err, w.Remove(w.targets[0], reason))
	}
	if w.Collector != nil {
		err = errors.Join(err, w.Collector.Close())
	}
	return errors.Join(err, w.Rules.Close(), w.Outputs.Close())
}
