// Package watcher keeps a collector attached to the processes that match some wishes, as they come
// and go. It is what `phased attach` and the daemon have in common.
package watcher

import (
	"context"
	"errors"
	"maps"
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
}

// A Watcher owns a collector. Only Status may be called from another goroutine than Run's.
type Watcher struct {
	*collector.Collector
	options  Options
	targets  []*Target
	appeared map[int]bool
	nextScan time.Time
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

// Add adds a target. Its processes are looked for at the next [Watcher.Scan].
func (w *Watcher) Add(wish Wish) (*Target, error) {
	phases, err := w.options.State.Phases(wish.Spec.Name)
	if err != nil {
		return nil, err
	}
	t := &Target{Wish: wish, watcher: w, selector: wish.Selector.Normalised(), phases: phases}
	w.targets = append(w.targets, t)
	return t, nil
}

// Remove detaches from a target's processes, and saves its phases.
func (w *Watcher) Remove(t *Target, reason string) error {
	for _, i := range t.instances {
		i.sampled.Detach(reason)
	}
	w.targets = slices.DeleteFunc(w.targets, func(other *Target) bool { return other == t })
	return t.phases.Close()
}

// Scan looks at all processes. A process can join a cgroup without a word, and without BPF there is
// no word of anything, so Run does this now and then.
func (w *Watcher) Scan() {
	began, soonest := time.Now(), time.Second
	w.consider(discover.All())
	if w.SeesHost() {
		soonest = 5 * time.Second
	}
	w.nextScan = time.Now().Add(min(time.Minute, max(soonest, 500*time.Since(began))))
}

func (w *Watcher) consider(pids []int) {
	type finding struct {
		*discover.Process
		target *Target
		group  string
	}
	var found []finding
	for _, pid := range pids {
		if w.Has(pid) {
			continue
		}
		process := discover.Look(pid)
		for _, t := range w.targets {
			if !t.isOpen() {
				continue
			}
			if group, ok := t.selector.Match(process); ok {
				found = append(found, finding{process, t, group})
				break
			}
		}
	}
	slices.SortFunc(found, func(a, b finding) int { return discover.OldestFirst(a.Process, b.Process) })
	for _, f := range found {
		f.target.Take(f.Process, f.group)
	}
}

// Run samples until ctx ends, or until more reports false.
func (w *Watcher) Run(ctx context.Context, more func() bool) error {
	return w.Collector.Run(ctx, func() bool {
		now, looking := time.Now(), false
		for _, t := range w.targets {
			t.tend(now)
			looking = looking || t.isOpen()
		}
		switch {
		case looking && now.After(w.nextScan):
			w.Scan()
		case looking && len(w.appeared) > 0:
			w.consider(slices.Collect(maps.Keys(w.appeared)))
		}
		clear(w.appeared)
		return more()
	})
}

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
	w.Ask(func() {
		for _, t := range w.targets {
			report.Targets = append(report.Targets, t.Status()...)
		}
	})
	return report
}

// Stop removes all targets, and closes the collector.
func (w *Watcher) Stop(reason string) (err error) {
	for len(w.targets) > 0 {
		err = errors.Join(err, w.Remove(w.targets[0], reason))
	}
	return errors.Join(err, w.Close())
}
