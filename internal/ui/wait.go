package ui

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"phased/client"
	"phased/event"
	"phased/internal/output"
)

// These are why [Wait] may fail.
var (
	ErrGone  = errors.New("the daemon stopped first: see `journalctl -u phased`")
	ErrEnded = errors.New("the target ended first")
)

// A Goal is what to wait for. It is reached when all of its conditions hold for every instance that it names.
type Goal struct {
	Target string // a name or a glob; empty for any
	PID    int    // 0 for any

	Steady, Idle bool
	Function     string // as in a rule
}

func (g Goal) names(target string) bool {
	matches, _ := path.Match(g.Target, target)
	return g.Target == "" || g.Target == target || matches
}

// A waiter follows a socket's events towards a goal.
type waiter struct {
	Goal
	*client.Client
	present output.Present
	ended   bool // an instance has
	asked   int  // requests that are yet to be answered
}

// Wait blocks until the goal is reached at a socket, and returns the event that completed it. It fails if the target
// or the daemon ends first. A target that has no process yet is waited for.
func Wait(ctx context.Context, socket string, goal Goal) (*event.Event, error) {
	c, err := dial(socket)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	defer context.AfterFunc(ctx, func() { _ = c.Close() })()
	w := &waiter{Goal: goal, Client: c, present: output.Present{}}
	// Only the answer to a request shows that the present state has come whole, and which functions a phase runs.
	for err = w.ask(); err == nil; {
		var e event.Event
		if e, err = c.Next(); err != nil {
			break
		}
		if e.Kind != event.Status {
			err = w.note(&e)
		} else if w.asked--; w.asked == 0 {
			if reached, err := w.judge(e.Report); reached != nil || err != nil {
				return reached, err
			}
		}
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return nil, ErrGone
}

func (w *waiter) ask() error {
	w.asked++
	return w.AskStatusOf(w.Function)
}

func (w *waiter) note(e *event.Event) error {
	if !w.names(e.Target) || w.PID != 0 && e.PID != w.PID || e.Kind == event.Gap {
		return nil
	}
	w.present.Note(e)
	w.ended = w.ended || e.Kind == event.Detach && e.Reason != "reload"
	if e.Replayed || e.Kind == event.PhaseEnd {
		return nil
	}
	return w.ask()
}

// judge returns the latest of the events by which the goal holds, or nil if it does not.
func (w *waiter) judge(report event.Report) (latest *event.Event, err error) {
	var known []string
	for _, t := range report.Targets {
		known = append(known, t.Target)
	}
	switch {
	case report.Error != "":
		return nil, fmt.Errorf("%s: see `journalctl -u phased`", report.Error)
	case len(w.present) == 0 && w.ended:
		return nil, ErrEnded
	case !slices.ContainsFunc(known, w.names):
		return nil, fmt.Errorf("the daemon has no target %q: give one of %q", w.Target, slices.Compact(known))
	case len(w.present) == 0 && w.PID != 0:
		return nil, fmt.Errorf("%s has no instance %d: `phased status` lists them", w.Target, w.PID)
	}
	for key, state := range w.present {
		runsIt := func(t event.TargetStatus) bool { return t.Target == key.Target && t.PID == key.PID && t.Matches }
		isIdle := state.Current != nil && state.Current.Kind == event.Idle
		if w.Steady && state.Steady == nil || w.Idle && !isIdle || w.Function != "" && (state.Current == nil || !slices.ContainsFunc(report.Targets, runsIt)) {
			return nil, nil
		}
		if w.Steady {
			latest = later(latest, state.Steady)
		}
		if w.Idle || w.Function != "" {
			latest = later(latest, state.Current)
		}
	}
	return latest, nil
}

func later(a, b *event.Event) *event.Event {
	if a != nil && a.Time.After(b.Time.Time) {
		return a
	}
	return b
}
