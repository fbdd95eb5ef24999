package collector

import (
	"github.com/elastic/go-perf"

	"phased/word/profile"
)

// counters count an instance's instructions and cycles in user space, where the CPU can.
//
// A thread has a pair for each kind of core. A pair is a group, so when the kernel takes turns among more events than
// there are counters, both count over the same time. Only their ratio is reported, which then needs no scaling.
type counters struct {
	instructions, cycles count
}

// A count sums one kind of event over several threads.
type count struct {
	events []*perf.Event
	read   uint64
}

// countedEvents are the events that counters open. Tests replace them on machines that lack them.
var countedEvents = [2]perf.Configurator{perf.Instructions, perf.CPUCycles}

// openCounters starts to count on the watched threads, and returns nil if the machine cannot.
func (in *Instance) openCounters() *counters {
	c, inherit := new(counters), in.spec.Thread == ""
	for _, thread := range in.watchedThreads() {
		for _, kind := range in.collector.coreKinds {
			leader := c.instructions.add(countedEvents[0], kind, thread.TID, inherit, nil)
			if leader == nil || c.cycles.add(countedEvents[1], kind, thread.TID, inherit, leader) == nil || leader.Enable() != nil {
				c.close()
				return nil
			}
		}
	}
	return c
}

// add opens an event, and returns nil if it cannot. A group's leader starts disabled, so that the group starts as one.
func (c *count) add(what perf.Configurator, kind coreKind, tid int, inherit bool, leader *perf.Event) *perf.Event {
	attr := perf.Attr{Options: perf.Options{Disabled: leader == nil, Inherit: inherit, ExcludeKernel: true, ExcludeHypervisor: true}}
	if what.Configure(&attr) != nil {
		return nil
	}
	attr.Config |= kind.config
	event, err := perf.Open(&attr, tid, perf.AnyCPU, leader)
	if err != nil {
		return nil
	}
	c.events = append(c.events, event)
	return event
}

// advance returns how much was counted since the last call.
func (c *count) advance() uint64 {
	before := c.read
	c.read = 0
	for _, event := range c.events {
		value, _ := event.ReadCount() // a count that cannot be read is 0
		c.read += value.Value
	}
	return c.read - min(c.read, before)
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
