package rules

import (
	"fmt"
	"slices"
)

func (e *Engine) work() {
	defer close(e.done)
	privileged := dropPrivilege()
	for {
		t, isUndo := e.next()
		if t == nil {
			return
		}
		if len(t.undo) > 0 {
			e.saveOwed()
		}
		err := privileged
		if e.dryRun {
			e.log(fmt.Errorf("dry run: would run %q for %s", t.Command, t.Event.Target))
		} else if err == nil {
			err = t.execute(isUndo)
		}
		if err != nil {
			e.log(fmt.Errorf("%q for %s: %w", t.Command, t.Event.Target, err))
		}
		if e.finish(t, err); isUndo {
			e.saveOwed()
		}
	}
}

// next waits for a task. From the moment a run is taken its undo is owed, since even a command that
// fails may have done part of its work.
func (e *Engine) next() (t *task, isUndo bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for len(e.queue) == 0 && !e.closed {
		e.changed.Wait()
	}
	if len(e.queue) == 0 {
		return nil, false
	}
	t, e.queue = e.queue[0], e.queue[1:]
	same := func(owed *task) bool {
		return slices.Equal(owed.undoes, t.Command) && slices.Equal(owed.Command, t.undo)
	}
	if len(t.undo) > 0 && !slices.ContainsFunc(e.owed, same) {
		e.owed = append(e.owed, &task{Command: t.undo, Timeout: t.Timeout, Event: t.Event, undoes: t.Command})
	}
	return t, slices.Contains(e.owed, t)
}

func (e *Engine) finish(t *task, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.owed = slices.DeleteFunc(e.owed, func(owed *task) bool { return owed == t })
	if err != nil {
		e.counts.Failed++
	} else if !e.dryRun {
		e.counts.Succeeded++
	}
}

func (e *Engine) saveOwed() {
	saved := savedUndos{Version: undosVersion}
	e.mu.Lock()
	for _, owed := range e.owed {
		copied := *owed
		saved.Owed = append(saved.Owed, &copied)
	}
	e.mu.Unlock()
	e.file.Save(saved)
}
