package rules

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// A failed task is retried after a delay that doubles between these bounds.
const (
	soonestRetry = time.Second
	latestRetry  = time.Minute
)

// work runs the queue. It holds e.mu except while it waits for a command, the disk or the log.
func (e *Engine) work() {
	defer close(e.done)
	e.mu.Lock()
	defer e.mu.Unlock()
	for {
		if e.undoLog != nil && !e.undoLog.recovered && !e.recover() {
			if e.closed {
				return
			}
			e.sleep(soonestRetry)
			continue
		}
		now := time.Now()
		i := slices.IndexFunc(e.queue, func(t *task) bool { return e.closed || !now.Before(t.retryAt) })
		switch {
		case i >= 0:
			t := e.queue[i]
			e.queue = slices.Delete(e.queue, i, i+1)
			e.perform(t)
		case e.closed:
			return
		case e.undoLog != nil && e.undoLog.stale:
			if e.sleep(soonestRetry); !e.closed {
				_ = e.save() // the first failure was reported
			}
		case len(e.queue) > 0:
			e.sleep(slices.MinFunc(e.queue, func(a, b *task) int { return a.retryAt.Compare(b.retryAt) }).retryAt.Sub(now))
		default:
			e.changed.Wait()
		}
	}
}

// sleep waits for a change, but no longer than limit.
func (e *Engine) sleep(limit time.Duration) {
	timer := time.AfterFunc(limit, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.changed.Signal()
	})
	defer timer.Stop()
	e.changed.Wait()
}

func (e *Engine) unlocked(slow func()) {
	e.mu.Unlock()
	defer e.mu.Lock()
	slow()
}

func (e *Engine) report(err error) { e.unlocked(func() { e.log(err) }) }

// recover puts the undos of an earlier daemon at the head of the queue, latest first.
func (e *Engine) recover() bool {
	var owed []*task
	var err error
	if e.unlocked(func() { owed, err = e.undoLog.recover(e.log) }); err != nil {
		e.report(fmt.Errorf("rules wait until the saved undos can be read: %w", err))
		return false
	}
	e.owed = slices.Clone(owed)
	slices.Reverse(owed)
	e.queue = append(owed, e.queue...)
	return true
}

func (e *Engine) perform(t *task) {
	if err := e.owe(t); err != nil {
		isFirst := t.delay == 0
		if slices.ContainsFunc(e.active, func(a *activation) bool { return a.run == t }) {
			e.retry(t, soonestRetry) // the phase still holds, so run the command once the disk has room
		}
		if isFirst {
			e.counts.Failed++
			e.report(fmt.Errorf("%q for %s is put off until its undo can be saved: %w", t.Command, t.Event.Target, err))
		}
		return
	}
	isUndo, isLastTry, undoLog, copied := t.due, e.closed, e.undoLog, *t
	var result outcome
	if e.dryRun {
		e.report(fmt.Errorf("dry run: would run %q for %s", t.Command, t.Event.Target))
	} else {
		e.unlocked(func() { result = copied.execute(isUndo, undoLog) })
	}

	if isUndo && result.Unfinished {
		result.Failure += ": the undo is still owed"
		if !isLastTry {
			e.retry(t, min(latestRetry, max(soonestRetry, 2*t.delay)))
		}
	} else if isUndo {
		e.forget(t)
		if err := e.save(); err != nil {
			e.report(fmt.Errorf("%w: phased will keep trying", err))
		}
	}
	if result.Failure != "" {
		e.counts.Failed++
		e.report(fmt.Errorf("%q for %s: %s", t.Command, copied.Event.Target, result.Failure))
	} else if !e.dryRun {
		e.counts.Succeeded++
	}
}

// owe saves a run's undo before the run starts, since even a command that fails may have done part of
// its work. If the undo cannot be saved, nothing is owed and the run must not start.
func (e *Engine) owe(run *task) (err error) {
	if len(run.undo) == 0 {
		return nil
	}
	for _, owed := range e.owed {
		isSame := slices.Equal(owed.Command, run.undo) && (owed.undoes == nil || slices.Equal(owed.undoes, run.Command))
		if isSame && (!owed.due || owed.delay > 0) {
			// Reuse the same undo. A pending retry would fall in the middle of the new phase, so put it off to the end.
			e.dequeue(owed)
			owed.undoes, owed.due, owed.delay, owed.retryAt = run.Command, false, 0, time.Time{}
			return nil
		}
	}
	undo := &task{Command: run.undo, Timeout: run.Timeout, Event: run.Event, undoes: run.Command}
	if undo.entry, err = json.Marshal(undo); err != nil {
		return err
	}
	e.owed = append(e.owed, undo)
	if err = e.save(); err != nil {
		e.forget(undo)
	}
	return err
}

func (e *Engine) retry(t *task, delay time.Duration) {
	t.delay, t.retryAt = delay, time.Now().Add(delay)
	e.enqueue(t)
}

func (e *Engine) forget(undo *task) {
	e.dequeue(undo)
	e.owed = slices.DeleteFunc(e.owed, func(owed *task) bool { return owed == undo })
}

func (e *Engine) save() (err error) {
	if undoLog, owed := e.undoLog, slices.Clone(e.owed); undoLog != nil {
		e.unlocked(func() { err = undoLog.save(owed) })
	}
	return err
}
