package rules

import (
	"reflect"
	"slices"
	"sync"
	"time"

	"phased/event"
	"phased/internal/state"
)

// An Engine follows events, and runs the commands of its rules one at a time, in order. Its methods
// never wait for a command, but for Close.
type Engine struct {
	dryRun bool
	log    func(error)
	file   *state.File
	done   chan struct{}

	mu      sync.Mutex
	changed sync.Cond
	rules   []*Rule
	present map[identity]*event.Event // each target's phase_start or idle
	holds   []*hold
	queue   []*task
	owed    []*task // the undos of commands that have been started
	counts  Counts
	closed  bool
}

// Counts are how many commands have been run.
type Counts struct{ Succeeded, Failed uint64 }

type identity struct {
	target string
	pid    int
}

// A hold is a rule that applies to a target's present phase.
type hold struct {
	rule   *Rule
	target identity
	timer  *time.Timer
	run    *task // nil until the phase has held for long enough
}

// A task is one command to run. Its exported fields are saved while it is owed.
type task struct {
	Command []string      `json:"command"`
	Timeout time.Duration `json:"timeout_ns"`
	Event   event.Event   `json:"event"`
	undo    []string      // of a run
	undoes  []string      // of an undo: the run that it belongs to
}

type savedUndos struct {
	Version int     `json:"version"`
	Owed    []*task `json:"owed"`
}

const undosVersion = 1

// Start starts an engine with no rules. In a dry run it only logs what it would run.
func Start(dryRun bool, log func(error)) *Engine {
	e := &Engine{dryRun: dryRun, log: log, done: make(chan struct{}), present: map[identity]*event.Event{}}
	e.changed.L = &e.mu
	go e.work()
	return e
}

// Recover runs the undos that a crash has left in the folder, and from now on keeps there those that
// are owed. Call it before there are rules.
func (e *Engine) Recover(folder *state.Folder) (err error) {
	if e.dryRun {
		return nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	var saved savedUndos
	if e.file, err = folder.Claim("undo", &saved); err != nil {
		return err
	}
	e.owed = slices.DeleteFunc(saved.Owed, func(t *task) bool { return t == nil || len(t.Command) == 0 })
	for _, owed := range slices.Backward(e.owed) {
		e.enqueue(owed)
	}
	return nil
}

// SetRules replaces the rules. Those that stay the same are not disturbed.
func (e *Engine) SetRules(rules []Rule) {
	e.mu.Lock()
	defer e.mu.Unlock()
	gone := e.rules
	var added []*Rule
	e.rules = nil
	for _, rule := range rules {
		kept := &rule
		if i := slices.IndexFunc(gone, func(old *Rule) bool { return reflect.DeepEqual(*old, rule) }); i >= 0 {
			kept = gone[i]
			gone = slices.Delete(gone, i, i+1)
		} else {
			added = append(added, kept)
		}
		e.rules = append(e.rules, kept)
	}
	e.release(func(h *hold) bool { return slices.Contains(gone, h.rule) }, nil)
	for target, start := range e.present {
		e.engage(added, target, start, time.Since(start.Since.Time))
	}
}

// Send gives the engine an event.
func (e *Engine) Send(ev *event.Event) {
	if ev.Kind == event.Gap || ev.Kind == event.Attach {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	target := identity{ev.Target, ev.PID}
	e.release(func(h *hold) bool { return h.target == target }, ev)
	delete(e.present, target)
	if ev.Kind == event.PhaseStart || ev.Kind == event.Idle {
		e.present[target] = ev
		e.engage(e.rules, target, ev, ev.Time.Sub(ev.Since.Time))
	}
}

func (e *Engine) engage(rules []*Rule, target identity, start *event.Event, held time.Duration) {
	for _, rule := range rules {
		if !rule.appliesTo(start) {
			continue
		}
		h := &hold{rule: rule, target: target}
		e.holds = append(e.holds, h)
		fire := func() {
			h.run = &task{Command: rule.Run, Timeout: rule.Timeout, Event: *start, undo: rule.Undo}
			e.enqueue(h.run)
		}
		if rule.Hold <= max(0, held) {
			fire()
			continue
		}
		h.timer = time.AfterFunc(rule.Hold-held, func() {
			e.mu.Lock()
			defer e.mu.Unlock()
			if slices.Contains(e.holds, h) {
				fire()
			}
		})
	}
}

// release ends some holds, latest first. Cause is the event that ends them, if there is one.
func (e *Engine) release(ends func(*hold) bool, cause *event.Event) {
	for i, h := range slices.Backward(e.holds) {
		if !ends(h) {
			continue
		}
		e.holds = slices.Delete(e.holds, i, i+1)
		if h.timer != nil {
			h.timer.Stop()
		}
		// A command that has not started by now is too late. That also bounds the queue.
		e.queue = slices.DeleteFunc(e.queue, func(t *task) bool { return t == h.run })
		if h.run != nil && !slices.ContainsFunc(e.holds, func(other *hold) bool { return other.run != nil && slices.Equal(other.rule.Run, h.rule.Run) }) {
			e.undo(h.rule.Run, cause)
		}
	}
}

// undo queues all that is owed for a command.
func (e *Engine) undo(run []string, cause *event.Event) {
	for _, owed := range e.owed {
		if slices.Equal(owed.undoes, run) {
			if owed.undoes = nil; cause != nil {
				owed.Event = *cause
			}
			e.enqueue(owed)
		}
	}
}

func (e *Engine) enqueue(t *task) {
	e.queue = append(e.queue, t)
	e.changed.Signal()
}

// Counts returns how many commands have been run.
func (e *Engine) Counts() Counts {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.counts
}

// Close undoes all that is in force, and waits for that.
func (e *Engine) Close() error {
	e.mu.Lock()
	e.release(func(*hold) bool { return true }, nil)
	e.closed = true
	e.changed.Signal()
	e.mu.Unlock()
	<-e.done
	return e.file.Close()
}
