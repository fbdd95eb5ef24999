package collector

import (
	"github.com/elastic/go-perf"

	"phased/word/profile"
)

// counters count a target's instructions and cycles in user space, where the CPU can.
type counters struct {
	instructions, cycles count
}

// A count is of one kind of event, over several threads.
type count struct {
	events []*perf.Event
	read   uint64
}

// countable are the events that counters open. Tests on machines without them put others here.
var countable = [2]perf.Configurator{perf.Instructions, perf.CPUCycles}

// openCounters starts to count on the watched threads, and returns nil if the machine cannot.
func (t *Instance) openCounters() *counters {
	c, inherit := new(counters), t.spec.Thread == ""
	for _, thread := range t.watchedThreads() {
		if !c.instructions.add(countable[0], thread.PID, inherit) || !c.cycles.add(countable[1], thread.PID, inherit) {
			c.close()
			return nil
		}
	}
	return c
}

func (t *count) add(kind perf.Configurator, tid int, inherit bool) bool {
	attr := perf.Attr{Options: perf.Options{Inherit: inherit, ExcludeKernel: true, ExcludeHypervisor: true}}
	if kind.Configure(&attr) != nil {
		return false
	}
	event, err := perf.Open(&attr, tid, perf.AnyCPU, nil)
	if err == nil {
		t.events = append(t.events, event)
	}
	return err == nil
}

// advance returns how much was counted since the last call.
func (t *count) advance() uint64 {
	before := t.read
	t.read = 0
	for _, event := range t.events {
		value, _ := event.ReadCount() // a count that cannot be read is 0
		t.read += value.Value
	}
	return t.read - min(t.read, before)
}

func (c *counters) addTo(detail *profile.Detail) {
	if c != nil {
		detail.Instructions += c.instructions.advance()
		detail.Cycles += c.cycles.advance()
	}
}

func (c *counters) close() {
	if c != nil {
		closeEvents(c.instructions.events)
		closeEvents(c.cycles.events)
	}
}
