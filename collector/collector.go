// Package collector samples the branches of running processes.
//
// A [Collector] owns what all its instances share: the BPF programs, the rings and the per-CPU clocks. It wakes a few
// times a second, merges the samples with the kernel's records of forks and mappings, and gives each instance's
// [PacedSink] its words in order of time. This all happens on the goroutine that calls [Collector.Run]. Other
// goroutines must go through [Collector.Do].
package collector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"phased/bpf"
	"phased/internal/profile/encode"
	"phased/internal/profile/record"
	"phased/internal/symbols/kernel"
	"phased/internal/symbols/object"
	"phased/internal/symbols/unwind"
	"phased/word/profile"
)

// A PacedSink receives an instance's profile, and says how often to sample and read the instance.
type PacedSink interface {
	profile.Sink
	Pace() profile.Pace
}

// Options apply to all instances of a collector.
type Options struct {
	Source profile.Source
	// Budget bounds the sum of the instances' budgets, in cores. Zero is no bound.
	Budget float64
	// OnExec is called when a process outside all instances execs or is renamed. It needs the BPF transport.
	OnExec func(pid int)
	// Warn is called with errors that do not stop sampling.
	Warn func(error)
}

// A Collector samples any number of instances.
type Collector struct {
	options          Options
	cpus             []int
	isolated         []int // the CPUs that are interrupted only while an instance is on them
	coreKinds        []coreKind
	mostThreadClocks int // for one instance, which leaves descriptors for the others
	source           profile.Source
	triggers         []trigger

	sampler       *bpf.Sampler // nil where BPF is not allowed
	noDeviceWatch error        // why the programs cannot see devices being mapped
	noBPF         error        // why sampler is nil
	translator    *translator  // nil unless the source is look-ahead
	rings         *rings
	cpuClocks     *clocks // the per-CPU clocks, while an instance wants them
	scheduler     schedulerClock
	hostSwitches  hostSwitches
	alarm         *alarm
	objects       *object.Cache
	costs         costs

	deadline       time.Duration // of the latest wait
	machineChecked time.Duration
	full           bool          // the limit on processes had been reached at the last check
	suspended      time.Duration // the machine's time in suspend that has been reported
	hotplugSteps   uint32        // Host.HotplugSteps when the per-CPU events were opened
	cpusFailed     bool          // some per-CPU events could not be opened
	cpuWarning     string        // the last warning about cpusFailed

	wakeOnExec bool          // Options.OnExec is to be called without delay
	rearmAt    time.Duration // when the pause between wakes for new processes ends; 0 if there is none

	instances []*Instance
	processes map[int]*process

	kernel kernel.Live
	tick   encode.Tick // of the sample that is being handled
	thread unwind.Thread

	stackCopies []byte // of the waiting threads that are being read
}

// New prepares the best source of branches that the options and this machine allow.
func New(options Options) (*Collector, error) {
	if options.Warn == nil {
		options.Warn = func(error) {}
	}
	if options.OnExec == nil {
		options.OnExec = func(int) {}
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
	var files unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &files); err != nil {
		return err
	}
	c.isolated, c.coreKinds, c.mostThreadClocks = isolatedCPUs(), coreKinds(pmuFolder), max(manyThreads, int(files.Cur/16))
	c.costs.shortest, c.scheduler.period = shortestAllowed(), schedulerPeriod()
	if err := c.chooseSource(); err != nil {
		return err
	}
	if c.rings, err = c.openRings(c.cpus); err != nil {
		return err
	}
	wakers := c.rings.descriptors()
	if c.sampler != nil {
		wakers = append(wakers, c.sampler.Ring())
	}
	c.alarm, err = newAlarm(wakers)
	runtime.GC()            // otherwise the heap grows to twice what loading needed
	c.costs.own = ownTime() // loading is no instance's cost
	return err
}

// SetBudget changes [Options.Budget].
func (c *Collector) SetBudget(cores float64) { c.options.Budget = cores }

// ReportsExecs reports whether [Options.OnExec] is called.
func (c *Collector) ReportsExecs() bool { return c.sampler != nil }

// WakeOnExec sets whether [Options.OnExec] is called at once. When off, the call may come a second late.
func (c *Collector) WakeOnExec(on bool) { c.wakeOnExec = on }

// Run samples until ctx ends or more returns false. It calls more after each round, at least once a second.
func (c *Collector) Run(ctx context.Context, more func() bool) error {
	defer context.AfterFunc(ctx, func() { c.Do(func() {}) })() // ends the wait
	for ctx.Err() == nil && more() {
		c.deadline = c.nextDue()
		if err := c.alarm.wait(c.deadline); err != nil {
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
	for _, in := range c.instances {
		due = min(due, in.due, cmp.Or(in.looks.due, due))
	}
	if c.rearmAt != 0 {
		due = min(due, c.rearmAt)
	}
	return due
}

// armExecWake asks BPF to wake the collector when the next process starts. It pauses after each such wake, which
// bounds the cost on a host that starts thousands of processes a second.
func (c *Collector) armExecWake() {
	const pause = 40 * time.Millisecond
	switch now := monotonic(); {
	case c.sampler == nil || !c.wakeOnExec:
		c.rearmAt = 0
	case c.rearmAt == 0 && atomic.LoadUint32(&c.sampler.Host.WakeOnRename) == 0:
		c.rearmAt = now + pause
	case c.rearmAt != 0 && now >= c.rearmAt:
		atomic.StoreUint32(&c.sampler.Host.WakeOnRename, 1)
		c.rearmAt = 0
	}
}

// poll delivers the samples and records so far, and updates the instances that are due.
func (c *Collector) poll() error {
	c.armExecWake() // before the rings are read, so that no new process is missed in between
	now := monotonic()
	if err := c.deliver(now); err != nil {
		return fmt.Errorf("read samples: %w", err)
	}
	c.chargeOwnTime()
	c.followMachine(now)
	for _, in := range slices.Clone(c.instances) {
		in.update(now)
		in.lookIfDue(now, now >= c.deadline)
	}
	c.setSharedClocks()
	return nil
}

// deliver handles the samples and records up to now, in order of time. Later ones wait for the next round, because an
// earlier one may since have arrived in a ring that was already drained.
func (c *Collector) deliver(now time.Duration) error {
	records, err := c.rings.drain(now, c.Has)
	// Samples enter their ring within microseconds of being taken, so they need no sorting.
	for err == nil && c.sampler != nil {
		var sample *bpf.Sample
		var stack []byte
		if sample, stack, err = c.sampler.Next(now); sample == nil {
			break
		}
		records = c.handleRecords(records, time.Duration(sample.Time))
		c.handleSample(sample, stack)
	}
	c.handleRecords(records, now)
	return err
}

// handleRecords handles the records up to a time, and returns the rest.
func (c *Collector) handleRecords(records []record.Record, until time.Duration) []record.Record {
	for ; len(records) > 0 && records[0].Time <= until; records = records[1:] {
		c.handleRecord(&records[0])
	}
	return records
}

// Close detaches from all instances and frees what the collector holds in the kernel.
func (c *Collector) Close() error {
	for len(c.instances) > 0 {
		c.instances[0].Detach("stopped")
	}
	c.cpuClocks.close()
	c.objects.Close()
	err := errors.Join(c.alarm.close(), c.rings.close())
	if c.translator != nil {
		err = errors.Join(err, c.translator.cache.Close())
	}
	if c.sampler != nil {
		err = errors.Join(err, c.sampler.Close())
	}
	return err
}

// chooseSource loads what the wanted source needs. For auto it takes the first source that works.
func (c *Collector) chooseSource() error {
	wanted := c.options.Source
	allows := func(source profile.Source) bool { return wanted == source || wanted == profile.Auto || wanted == "" }
	c.source, c.triggers = profile.Site, timerTriggers
	if allows(profile.LBR) {
		triggers, err := probeBranches(c.coreKinds)
		if err == nil {
			c.source, c.triggers = profile.LBR, triggers
		} else if wanted == profile.LBR {
			return Problem{Cause: "no lbr: " + err.Error(), Fix: "use --source auto"}
		}
	}
	if err := c.costs.calibrate(c.triggers); err != nil {
		return explainPerf(err)
	}
	var err error
	c.sampler, err = bpf.LoadSampler(c.source == profile.LBR)
	if c.noBPF = explainBPF(err); err == nil {
		c.kernel.Load()
		c.noDeviceWatch = c.sampler.WatchDevices()
	}
	if c.source == profile.LBR || !allows(profile.Lookahead) {
		return nil
	}
	if err == nil && c.noDeviceWatch != nil {
		err = Problem{
			Cause: fmt.Sprintf("cannot watch for the mapping of devices (%v)", c.noDeviceWatch),
			Fix:   "use Linux 6.1 or later, or an earlier one that allows fentry programs or kprobes",
		}
	}
	if err == nil {
		c.translator, err = newTranslator(c.sampler)
	}
	if err == nil {
		c.source = profile.Lookahead
	} else if wanted == profile.Lookahead {
		return fmt.Errorf("cannot look ahead: %w, or use --source site", explainBPF(err))
	}
	return nil
}

// Source returns the source that was chosen.
func (c *Collector) Source() profile.Source { return c.source }

// WithoutBPF returns why the transport is the perf ring, or nil if it is BPF.
func (c *Collector) WithoutBPF() error { return c.noBPF }

func (c *Collector) transport() string {
	if c.sampler != nil {
		return "bpf"
	}
	return "perf"
}
