// Package watcher keeps a collector attached to the processes that match some wishes, as they come
// and go. It is what `phased attach` and the daemon have in common.
package watcher

import (
	"context"
	"errors"
	"slices"
	"time"

	"phased/collector"
	"phased/event"
	"phased/internal/discover"
	"phased/internal/observer"
	"phased/internal/state"
)

// A Wish is a target as the user has described it.
type Wish struct {
	Selector discover.Selector
	Spec     collector.Spec // less its processes
	Settings observer.Settings
}

// Options apply to all targets.
type Options struct {
	collector.Options
	State *state.Folder // nil to keep nothing
	Send  func(*event.Event)
	// Held is told, after each round, how long each instance has surely been in its phase or idle.
	Held func(target string, pid int, held time.Duration)
}

// A Watcher owns a collector. Only Status may be called from another goroutine than Run's.
type Watcher struct {
	*collector.Collector
	options  Options
	targets  []*Target
	appeared map[int]bool // since the last round
	again    []int        // to look at once more
	activity *discover.Activity
	nextScan time.Time
	nextPoll time.Time
	alarm    *time.Timer // for the next poll; nil if none is wanted
}

// New starts a collector with no targets.
func New(options Options) (*Watcher, error) {
	w := &Watcher{options: options, appeared: map[int]bool{}}
	options.Appeared = func(pid int) { w.appeared[pid] = true }
	var err error
	w.Collector, err = collector.New(options.Options)
	return w, err
}

// Targets returns the targets, in the order in which they were added.
func (w *Watcher) Targets() []*Target { return w.targets }

// Add adds a target, or fails if its saved phases cannot be opened. Its processes are looked for at
// the next [Watcher.Scan].
func (w *Watcher) Add(wish Wish) (*Target, error) {
	t := w.newTarget(wish)
	if err := t.openPhases(); err != nil {
		return nil, err
	}
	w.targets = append(w.targets, t)
	return t, nil
}

// Keep is like [Watcher.Add], but keeps a target that cannot start, and tries it again until it can.
func (w *Watcher) Keep(wish Wish) {
	t := w.newTarget(wish)
	t.start(time.Now())
	w.targets = append(w.targets, t)
}

func (w *Watcher) newTarget(wish Wish) *Target {
	return &Target{Wish: wish, watcher: w, selector: wish.Selector.Normalised(), refused: map[int]time.Time{}}
}

// Sort orders the targets. A process goes to the first that matches it.
func (w *Watcher) Sort(compare func(a, b *Target) int) { slices.SortStableFunc(w.targets, compare) }

// Remove detaches from a target's processes, and saves its phases.
func (w *Watcher) Remove(t *Target, reason string) error {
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
func (w *Watcher) Run(ctx context.Context, more func() bool) error {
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

// ErrStuck is what to report when [Watcher.Ask] fails.
var ErrStuck = errors.New("the sampling loop does not answer")

// Ask runs f on Run's goroutine, and reports whether that happened in time. If not, it never will.
func (w *Watcher) Ask(f func()) bool {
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
func (w *Watcher) Status() event.Report {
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

// Stop removes all targets, and closes the collector.
func (w *Watcher) Stop(reason string) (err error) {
	for len(w.targets) > 0 {
		err = errors.Join(err, w.Remove(w.targets[0], reason))
	}
	return errors.Join(err, w.Close())
}
