package rules

import (
	"slices"
	"time"

	"phased/event"
	"phased/internal/output"
)

// A rule on waiting applies once waitingAbove threads wait in its kind, and until fewer than waitingBelow do.
const (
	waitingAbove = 0.5
	waitingBelow = 0.25
)

func threadsWaiting(waits []event.Wait, kind string) (threads float64) {
	for _, w := range waits {
		if w.Kind == kind {
			threads += w.Threads
		}
	}
	return threads + 1e-9 // shares that add up to a threshold must not miss it by rounding
}

// ReviewWaits tests the rules on waiting again, since waits change with no event. Held is as for [Engine.Advance].
// It calls present only if there are such rules.
func (e *Engine) ReviewWaits(instance output.InstanceKey, held time.Duration, present func() []event.Wait) {
	e.mu.Lock()
	defer e.mu.Unlock()
	current := e.present[instance].Current
	if current == nil || !slices.ContainsFunc(e.rules, func(r *Rule) bool { return r.When.Waiting != "" }) {
		return
	}
	now := *current
	now.Waits = present()
	for _, rule := range e.rules {
		isThis := func(a *activation) bool { return a.rule == rule && a.instance == instance }
		switch threads := threadsWaiting(now.Waits, rule.When.Waiting); {
		case rule.When.Waiting == "":
		case threads < waitingBelow:
			e.release(isThis, nil)
		case threads >= waitingAbove && !slices.ContainsFunc(e.active, isThis) && rule.appliesTo(&now, e.present[instance].Steady, e.stacks[instance]):
			start := now
			start.Waits = event.ChiefWaits(now.Waits, event.MaxWaits)
			e.active = append(e.active, &activation{rule: rule, instance: instance, start: &start, matched: held})
		}
	}
}
