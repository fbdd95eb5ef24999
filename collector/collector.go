// Package collector samples the branches of running processes.
//
// A [Collector] owns what all its targets share: the BPF programs, the rings and the per-CPU clocks.
// It wakes a few times a second, merges the samples with the kernel's records of forks and mappings,
// and gives each target's [PacedSink] its words in order of time. All of that happens on the goroutine
// that calls [Collector.Run], and other goroutines reach it through [Collector.Do].
package collector

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"phased/bpf"
	"phased/internal/profile/record"
	"phased/internal/symbols/object"
	"phased/word/profile"
)

// A PacedSink takes a target's profile, and says how closely it wants the target watched.
type PacedSink interface {
	profile.Sink
	Pace() profile.Pace
}

// Options apply to all targets of a collector.
type Options struct {
	Source profile.Source
	// Budget bounds the sum of the targets' budgets, in cores. Zero is no bound.
	Budget float64
	// Appeared is told of each process outside the targets that execs or is renamed, where the
	// transport is BPF.
	Appeared func(pid int)
	// Warn is told of trouble that sampling survives.
	Warn func(error)
}

// A Collector samples any number of targets.
type Collector struct {
	options Options
	cpus    []int
	source  profile.Source
	pulses  []pulse

	sampler    *bpf.Sampler // nil where BPF is not allowed
	noBPF      error        // why
	translator *translator  // nil unless the source is look-ahead
	rings      *rings
	shared     *clocks // the per-CPU clocks, while a target wants them
	alarm      *alarm
	objects    *object.Cache
	costs      costs

	machineChecked time.Duration
	full           bool          // of processes, then
	suspended      time.Duration // the machine's total, as far as it has been reported
	hotplugSteps   uint32        // the programs' count when the CPUs' events were opened
	cpusFailed     bool          // some of those could not be opened
	cpuWarning     string        // the last that was given for that

	lookingOut bool          // new processes are to be reported at once
	lookAgain  time.Duration // when to look for them without being woken

	targets   []*Instance
	processes map[int]*process
	samples   []bpf.Sample // drained, and not yet handled
}

// New prepares the best source of branches that the options and this machine allow.
func New(options Options) (*Collector, error) {
	if options.Warn == nil {
		options.Warn = func(error) {}
	}
	if options.Appeared == nil {
		options.Appeared = func(int) {}
	}
	c := &Collector{options: options, objects: object.NewCache(), processes: map[int]*process{}, suspended: timeSuspended()}
	if err := c.open(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Collector) open() (err error) {
	if err := checkProc(); err != nil {
		return err
	}
	if c.cpus, err = onlineCPUs(); err != nil {
		return err
	}
	if c.costs, err = calibrate(); err != nil {
		return explainPerf(err)
	}
	if err := c.chooseSource(); err != nil {
		return err
	}
	if c.rings, err = openRings(c.cpus, c.sampler != nil, c.source == profile.LBR); err != nil {
		return explainPerf(err)
	}
	wakers := c.rings.descriptors()
	if c.sampler != nil {
		wakers = append(wakers, c.sampler.Ring())
	}
	c.alarm, err = newAlarm(wakers)
	runtime.GC()            // or the heap grows to twice what loading needed
	c.costs.own = ownTime() // loading is no target's cost
	return err
}

func (c *Collector) transport() string {
	if c.sampler != nil {
		return "bpf"
	}
	return "perf"
}

// SetBudget changes [Options.Budget].
func (c *Collector) SetBudget(cores float64) { c.options.Budget = cores }

// SeesHost reports whether [Options.Appeared] is called.
func (c *Collector) SeesHost() bool { return c.sampler != nil }

// LookOut says whether [Options.Appeared] is to be called at once. Otherwise that may take a second.
func (c *Collector) LookOut(on bool) { c.lookingOut = on }

// Run samples until ctx ends, or until more reports false. It asks after each round of work, and at
// least once a second.
func (c *Collector) Run(ctx context.Context, more func() bool) error {
	defer context.AfterFunc(ctx, c.alarm.ring)()
	for ctx.Err() == nil && more() {
		if err := c.alarm.wait(c.nextDue()); err != nil {
			return err
		}
		if err := c.poll(); err != nil {
			return err
		}
		c.alarm.runCalls()
	}
	return nil
}

// Do has [Collector.Run] call f soon. It is the one method that any goroutine may call.
func (c *Collector) Do(f func()) { c.alarm.call(f) }

func (c *Collector) nextDue() time.Duration {
	due := monotonic() + idleLatency
	for _, t := range c.targets {
		due = min(due, t.due)
	}
	if c.lookAgain != 0 {
		due = min(due, c.lookAgain)
	}
	return due
}

// armLookout has the next process that starts wake us. Once one has, others wait for a moment, which
// bounds the cost on a host that starts thousands a second.
func (c *Collector) armLookout() {
	const pause = 40 * time.Millisecond
	switch now := monotonic(); {
	case c.sampler == nil || !c.lookingOut:
		c.lookAgain = 0
	case c.lookAgain == 0 && atomic.LoadUint32(&c.sampler.Host.WakeOnRename) == 0:
		c.lookAgain = now + pause
	case c.lookAgain != 0 && now >= c.lookAgain:
		atomic.StoreUint32(&c.sampler.Host.WakeOnRename, 1)
		c.lookAgain = 0
	}
}

// poll hands on all that has happened so far, and looks after the targets that are due.
func (c *Collector) poll() error {
	c.armLookout() // before the rings are read, so that no process falls between the two
	now := monotonic()
	if err := c.deliver(now); err != nil {
		return fmt.Errorf("read samples: %w", err)
	}
	c.followMachine(now)
	c.chargeOwnTime()
	for _, t := range slices.Clone(c.targets) {
		t.tend(now)
	}
	c.setSharedClocks()
	return nil
}

// deliver handles the samples and records up to now, in order of time. Later ones wait for the next
// round, since what came before them may be in a ring that was drained earlier.
func (c *Collector) deliver(now time.Duration) (err error) {
	if c.sampler != nil {
		if c.samples, err = c.sampler.Drain(c.samples); err != nil {
			return err
		}
	}
	records, err := c.rings.drain(now, c.Has)
	if err != nil {
		return err
	}
	// Samples enter their ring within microseconds of being taken, so they need no sorting.
	handled := 0
	for i := range c.samples {
		sample := &c.samples[i]
		if time.Duration(sample.Time) > now {
			break
		}
		records = c.handleRecords(records, time.Duration(sample.Time))
		c.handleSample(sample)
		handled++
	}
	c.handleRecords(records, now)
	c.samples = slices.Delete(c.samples, 0, handled)
	return nil
}

// handleRecords handles the records up to a time, and returns the rest.
func (c *Collector) handleRecords(records []record.Record, until time.Duration) []record.Record {
	for ; len(records) > 0 && records[0].Time <= until; records = records[1:] {
		c.handleRecord(&records[0])
	}
	return records
}

// Close detaches from all targets and frees what the collector holds in the kernel.
func (c *Collector) Close() error {
	for len(c.targets) > 0 {
		c.targets[0].Detach("stopped")
	}
	c.shared.close()
	c.objects.Close()
	err := errors.Join(c.alarm.close(), c.rings.close(), c.translator.close())
	if c.sampler != nil {
		err = errors.Join(err, c.sampler.Close())
	}
	return err
}
