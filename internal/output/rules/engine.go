package rules

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"phased/detector"
	"phased/event"
	"phased/internal/output"
	"phased/internal/output/state"
)

// An Engine follows events, and runs the commands of its rules one at a time, in order. Of its methods,
// only Close waits for a command.
type Engine struct {
	dryRun bool
	log    func(error)
	done   chan struct{}

	mu      sync.Mutex
	changed sync.Cond
	undoLog *undoLog // nil if undos are not saved
	rules   []*Rule
	present output.Present
	stacks  map[output.InstanceKey]detector.Stacks // of the present phases
	active  []*activation
	queue   []*task
	owed    []*task // the undos of commands that have been started
	counts  Counts
	closed  bool
}

// Counts are how many commands have been run.
type Counts struct{ Succeeded, Failed uint64 }

// An activation is a rule that applies to an instance's present phase.
type activation struct {
	rule     *Rule
	instance output.InstanceKey
	start    *event.Event
	matched  time.Duration // how long the phase had held when its waits came to match
	run      *task         // nil until the phase has held for long enough
}

// hasHeld takes how long the phase has. Steadiness never ends, so a clock will do for that.
func (a *activation) hasHeld(held time.Duration) bool {
	if a.rule.lastsWhileSteady() {
		held = max(0, time.Since(a.start.Since.Time))
	}
	return a.matched+a.rule.Hold <= held
}

// A task is one command to run: a rule's run or its undo. Until an undo has run, its exported fields are kept on disk.
type task struct {
	Command []string      `json:"command"`
	Timeout time.Duration `json:"timeout_ns"`
	Event   event.Event   `json:"event"`
	undo    []string      // for a run: the command that undoes it
	undoes  []string      // for an undo: the command that it undoes; nil if it was recovered from the log
	due     bool          // for an undo: its phase is over
	entry   []byte        // for an undo: its JSON in the undo log
	delay   time.Duration // the wait before the latest retry
	retryAt time.Time
}

// Start starts an engine with no rules. In a dry run it only logs what it would run.
func Start(dryRun bool, log func(error)) *Engine {
	e := &Engine{dryRun: dryRun, log: log, done: make(chan struct{}), present: output.Present{}, stacks: map[output.InstanceKey]detector.Stacks{}}
	e.changed.L = &e.mu
	go e.work()
	return e
}

// Recover runs the undos that a crash has left in the folder, and from then on saves owed undos there.
// Call it before SetRules.
func (e *Engine) Recover(folder *state.Folder) (err error) {
	if e.dryRun || folder == nil {
		return nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.undoLog, err = openUndoLog(folder)
	e.changed.Signal()
	return err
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
	e.release(func(a *activation) bool { return slices.Contains(gone, a.rule) }, nil)
	for instance := range e.present {
		e.activate(added, instance)
	}
}

// Send gives the engine an event. Stacks are those of a phase that starts.
func (e *Engine) Send(ev *event.Event, stacks detector.Stacks) {
	if ev.Kind == event.Gap || ev.Kind == event.Attach {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.present.Note(ev)
	instance := output.KeyOf(ev)
	if ev.Kind != event.Steady {
		e.release(func(a *activation) bool {
			return a.instance == instance && (ev.Kind == event.Detach || !a.rule.lastsWhileSteady())
		}, ev)
		if delete(e.stacks, instance); e.present[instance].Current != nil {
			e.stacks[instance] = stacks
		}
	}
	e.activate(e.rules, instance)
}

// activate brings into force those of the rules that have come to apply to an instance.
func (e *Engine) activate(rules []*Rule, instance output.InstanceKey) {
	state := e.present[instance]
	for _, rule := range rules {
		start := state.Current
		switch {
		case rule.lastsWhileSteady() && state.Steady != nil && (rule.Target == "" || rule.Target == instance.Target):
			start = state.Steady
		case start == nil || !rule.appliesTo(start, state.Steady, e.stacks[instance]):
			continue
		}
		if !slices.ContainsFunc(e.active, func(a *activation) bool { return a.rule == rule && a.instance == instance }) {
			e.active = append(e.active, &activation{rule: rule, instance: instance, start: start})
		}
	}
	e.advance(instance, 0)
}

// Runs reports whether an instance's present phase meets a rule's condition on a function.
func (e *Engine) Runs(instance output.InstanceKey, function string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	start := e.present[instance].Current
	return start != nil && (&Rule{When: Condition{Function: function}}).appliesTo(start, nil, e.stacks[instance])
}

// Advance tells the engine how long an instance has certainly been in its present phase, or idle. The
// engine cannot use a clock, since the end of a phase is known only some time after it happens.
func (e *Engine) Advance(target string, pid int, held time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.advance(output.InstanceKey{Target: target, PID: pid}, held)
}

func (e *Engine) advance(instance output.InstanceKey, held time.Duration) {
	for _, a := range e.active {
		if a.run == nil && a.instance == instance && a.hasHeld(held) {
			a.run = &task{Command: a.rule.Run, Timeout: a.rule.Timeout, Event: *a.start, undo: a.rule.Undo}
			e.enqueue(a.run)
		}
	}
}

// release ends the activations that ends selects, latest first. Cause is the event that ends them, or nil.
func (e *Engine) release(ends func(*activation) bool, cause *event.Event) {
	for i, a := range slices.Backward(e.active) {
		if !ends(a) {
			continue
		}
		e.active = slices.Delete(e.active, i, i+1)
		// Drop a command that has not started yet: its phase is over, and this keeps the queue bounded.
		e.dequeue(a.run)
		if a.run != nil && !slices.ContainsFunc(e.active, func(other *activation) bool { return other.run != nil && slices.Equal(other.rule.Run, a.rule.Run) }) {
			e.undo(a.rule.Run, cause)
		}
	}
}

// undo queues every undo that is owed for a command.
func (e *Engine) undo(run []string, cause *event.Event) {
	for _, owed := range e.owed {
		if !owed.due && slices.Equal(owed.undoes, run) {
			if owed.due = true; cause != nil {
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

func (e *Engine) dequeue(t *task) {
	e.queue = slices.DeleteFunc(e.queue, func(queued *task) bool { return queued == t })
}

// Counts returns how many commands have been run.
func (e *Engine) Counts() Counts {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.counts
}

// Close undoes everything that is in force, and waits for the undos. A failed undo gets one last try.
func (e *Engine) Close() error {
	e.mu.Lock()
	e.release(func(*activation) bool { return true }, nil)
	e.closed = true
	e.changed.Signal()
	e.mu.Unlock()
	<-e.done
	var err error
	for _, owed := range e.owed {
		err = errors.Join(err, fmt.Errorf("the undo %q for %s is still owed", owed.Command, owed.Event.Target))
	}
	return errors.Join(err, e.undoLog.close(e.owed))
}
