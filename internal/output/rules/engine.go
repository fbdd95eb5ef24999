package rules

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"phased/event"
	"phased/internal/output"
	"phased/internal/output/state"
)

// An Engine follows events, and runs the commands of its rules one at a time, in order. Its methods
// never wait for a command, but for Close.
type Engine struct {
	dryRun bool
	log    func(error)
	done   chan struct{}

	mu      sync.Mutex
	changed sync.Cond
	ledger  *ledger // nil to keep nothing
	rules   []*Rule
	present output.Present
	holds   []*hold
	queue   []*task
	owed    []*task // the undos of commands that have been started
	counts  Counts
	closed  bool
}

// Counts are how many commands have been run.
type Counts struct{ Succeeded, Failed uint64 }

// A hold is a rule that applies to a target's present phase.
type hold struct {
	rule     *Rule
	instance output.Instance
	start    *event.Event
	run      *task // nil until the phase has held for long enough
}

// A task is one command to run. Its exported fields are saved while it is owed.
type task struct {
	Command []string      `json:"command"`
	Timeout time.Duration `json:"timeout_ns"`
	Event   event.Event   `json:"event"`
	undo    []string      // of a run
	undoes  []string      // of an undo: the run that it belongs to, unless it was recovered
	due     bool          // of an undo: its phase is over
	entry   []byte        // of an undo: its text in the ledger's file
	delay   time.Duration // before its latest retry
	retryAt time.Time
}

// Start starts an engine with no rules. In a dry run it only logs what it would run.
func Start(dryRun bool, log func(error)) *Engine {
	e := &Engine{dryRun: dryRun, log: log, done: make(chan struct{}), present: output.Present{}}
	e.changed.L = &e.mu
	go e.work()
	return e
}

// Recover runs the undos that a crash has left in the folder, and from now on keeps there those that
// are owed. Call it before there are rules.
func (e *Engine) Recover(folder *state.Folder) (err error) {
	if e.dryRun || folder == nil {
		return nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.ledger, err = openLedger(folder)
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
	e.release(func(h *hold) bool { return slices.Contains(gone, h.rule) }, nil)
	for _, state := range e.present {
		if state.Current != nil {
			e.engage(added, state.Current)
		}
	}
}

// Send gives the engine an event.
func (e *Engine) Send(ev *event.Event) {
	if ev.Kind == event.Gap || ev.Kind == event.Attach {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.present.Note(ev)
	instance := output.InstanceOf(ev)
	e.release(func(h *hold) bool { return h.instance == instance }, ev)
	if e.present[instance].Current != nil {
		e.engage(e.rules, ev)
	}
}

func (e *Engine) engage(rules []*Rule, start *event.Event) {
	instance := output.InstanceOf(start)
	for _, rule := range rules {
		if rule.appliesTo(start) {
			e.holds = append(e.holds, &hold{rule: rule, instance: instance, start: start})
		}
	}
	e.advance(instance, 0)
}

// Advance says how long an instance has surely been in its present phase, or idle. The clock cannot
// tell that, since the end of a phase is known only some time afterwards.
func (e *Engine) Advance(target string, pid int, held time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.advance(output.Instance{Target: target, PID: pid}, held)
}

func (e *Engine) advance(instance output.Instance, held time.Duration) {
	for _, h := range e.holds {
		if h.run == nil && h.instance == instance && h.rule.Hold <= held {
			h.run = &task{Command: h.rule.Run, Timeout: h.rule.Timeout, Event: *h.start, undo: h.rule.Undo}
			e.enqueue(h.run)
		}
	}
}

// release ends some holds, latest first. Cause is the event that ends them, if there is one.
func (e *Engine) release(ends func(*hold) bool, cause *event.Event) {
	for i, h := range slices.Backward(e.holds) {
		if !ends(h) {
			continue
		}
		e.holds = slices.Delete(e.holds, i, i+1)
		// A command that has not started by now is too late. That also bounds the queue.
		e.dequeue(h.run)
		if h.run != nil && !slices.ContainsFunc(e.holds, func(other *hold) bool { return other.run != nil && slices.Equal(other.rule.Run, h.rule.Run) }) {
			e.undo(h.rule.Run, cause)
		}
	}
}

// undo queues all that is owed for a command.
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

// Close undoes all that is in force, and waits for that. What waits to be tried again gets one last try.
func (e *Engine) Close() error {
	e.mu.Lock()
	e.release(func(*hold) bool { return true }, nil)
	e.closed = true
	e.changed.Signal()
	e.mu.Unlock()
	<-e.done
	var err error
	for _, owed := range e.owed {
		err = errors.Join(err, fmt.Errorf("the undo %q for %s is still owed", owed.Command, owed.Event.Target))
	}
	return errors.Join(err, e.ledger.close(e.owed))
}
