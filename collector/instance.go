package collector

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"phased/bpf"
	"phased/internal/proc/stall"
	"phased/internal/profile/encode"
	"phased/word"
	"phased/word/profile"
)

// A Spec says what to sample, and how much that may cost.
type Spec struct {
	PIDs      []int  // with their threads and descendants; a thread's id stands for its process
	Name      string // by default, the first process's
	Container string
	Pod       string
	Thread    string  // a pattern for the names of the threads to sample; empty for all
	Budget    float64 // in cores
	Rate      float64 // samples a second of CPU time; zero leaves it to the budget
	Paths     bool    // fill in each sample's Path
	AwaitExec bool    // the process is about to exec the program that is wanted
}

// A Instance is a set of processes sampled as one.
type Instance struct {
	collector *Collector
	spec      Spec
	sink      PacedSink
	slot      uint16
	shared    *bpf.Target
	methods   *word.Table
	encoder   *encode.Encoder
	processes map[int]*process
	guard     stall.Limiter
	mapsGuard stall.Limiter // for reading mappings
	stalled   bool          // it has been, and was warned of

	clocks *clocks       // on its threads; nil while it uses the per-CPU clocks
	stale  bool          // they cannot be adjusted, only opened again
	wanted time.Duration // the period that rate control asks for
	period time.Duration // the period that it has
	meter  meter
	ledger ledger

	due     time.Duration // when to tend it next
	leeway  time.Duration // how much sooner, to share another target's wake
	latest  time.Duration // of all that the sink was given
	idle    bool
	unsure  bool // records were lost while it seemed to be asleep
	fresh   int  // samples since own time was last shared out
	misses  int  // answered since it was last tended
	sample  profile.Sample
	summary profile.Summary

	// Samples that were lost: the first two as far as they have been reported, the last since then.
	ringFull, ringBusy, unnamed uint64
	unnamedReported             time.Duration
}

// Attach starts to sample a target. The sink is told when all its processes have ended.
func (c *Collector) Attach(spec Spec, sink PacedSink) (*Instance, error) {
	t := &Instance{collector: c, spec: spec, sink: sink, methods: new(word.Table), processes: map[int]*process{}}
	t.encoder, t.meter.active = encode.New(t.methods, spec.Paths), map[int]bool{}
	if err := t.takeSlot(); err != nil {
		return nil, err
	}
	c.targets = append(c.targets, t)
	header, err := t.start()
	if err != nil {
		t.release()
		return nil, err
	}
	c.setSharedClocks()
	sink.Begin(header)
	t.report(header.Time, profile.Pace{Detail: true})
	return t, nil
}

func (t *Instance) takeSlot() error {
	c := t.collector
	for slices.ContainsFunc(c.targets, func(other *Instance) bool { return other.slot == t.slot }) {
		t.slot++
	}
	switch {
	case c.sampler == nil:
		t.shared = new(bpf.Target)
	case int(t.slot) < len(c.sampler.Targets):
		t.shared = &c.sampler.Targets[t.slot]
		*t.shared = bpf.Target{}
	default:
		return fmt.Errorf("cannot watch more than %d targets: start another phased for the rest", len(c.sampler.Targets))
	}
	return nil
}

func (t *Instance) start() (profile.Header, error) {
	if len(t.spec.PIDs) == 0 {
		return profile.Header{}, errors.New("a target needs a process")
	}
	pid, name, err := Identify(t.spec.PIDs[0])
	if err != nil {
		return profile.Header{}, err
	}
	if t.spec.Name == "" {
		t.spec.Name = name
	}
	if err := t.Add(append([]int{pid}, t.spec.PIDs[1:]...)); err != nil {
		return profile.Header{}, err
	}
	// CAP_PERFMON is enough to sample a process and to list its mappings, but not to read its code.
	if _, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid)); errors.Is(err, fs.ErrPermission) {
		t.collector.options.Warn(fmt.Errorf("functions will have no names: %w", explainProcess(pid, err)))
	}
	now := monotonic()
	t.due = now
	t.ledger.start(now, t.collector.costs)
	if err := t.steer(now, t.sink.Pace()); err != nil {
		return profile.Header{}, err
	}
	if t.collector.sampler == nil {
		t.rescan() // changes were not announced until there were clocks
	}
	return profile.Header{
		Time: t.clamp(now), Epoch: t.meter.currentEpoch(), Target: t.spec.Name, PID: pid, Container: t.spec.Container, Pod: t.spec.Pod,
		Source: t.collector.source, Transport: t.collector.transport(), Methods: t.methods,
	}, nil
}

// tend does what a target needs between rounds of samples.
func (t *Instance) tend(now time.Duration) {
	t.reap()
	if len(t.processes) == 0 {
		t.end("exited")
		return
	}
	woken := t.idle && t.meter.sampled
	if now < t.due-t.leeway && !woken {
		return
	}
	t.reportLosses(now)
	if t.guard.Stalled() && !t.stalled {
		t.stalled = true
		t.collector.options.Warn(fmt.Errorf("%s: %w, so its code has no names until they do: check its network and FUSE mounts", t.spec.Name, stall.ErrStalled))
	}
	t.report(now, t.sink.Pace())
	pace := t.sink.Pace()
	if err := t.steer(now, pace); err != nil {
		t.collector.options.Warn(fmt.Errorf("%s: %w", t.spec.Name, err))
	}
	// A target that has just been sampled is read again soon. One that stays quiet wakes us itself.
	t.idle = pace.Idle && !t.meter.sampled
	t.meter.sampled = false
	latency := t.ledger.latency(pace, t.budget())
	if t.idle && t.collector.sampler != nil {
		atomic.StoreUint32(&t.shared.Wake, 1)
		latency = max(latency, idleLatency)
	}
	// Each round of misses shows only the next stretch of new code, so rounds must not be far apart.
	if t.misses >= warmingMisses {
		latency = min(latency, warmingLatency)
	}
	t.misses = 0
	t.due, t.leeway = now+latency, latency/2
}

const (
	idleLatency    = time.Second
	warmingLatency = 100 * time.Millisecond
	warmingMisses  = 4
)

// clamp returns a time no earlier than any that the sink has had.
func (t *Instance) clamp(at time.Duration) time.Duration {
	t.latest = max(t.latest, at.Truncate(profile.Resolution))
	return t.latest
}

func (t *Instance) gap(at time.Duration, lost uint64, reason string) {
	t.sink.Gap(profile.Gap{Time: t.clamp(at), Lost: lost, Reason: reason})
}

// reportLosses tells the sink of the samples that were dropped since the last call.
func (t *Instance) reportLosses(now time.Duration) {
	report := func(lost uint64, reason string) {
		if lost > 0 {
			t.gap(now, lost, reason)
		}
	}
	full, busy := atomic.LoadUint64(&t.shared.Lost), atomic.LoadUint64(&t.shared.Busy)
	report(full-t.ringFull, "ring full")
	report(busy-t.ringBusy, "ring busy")
	t.ringFull, t.ringBusy = full, busy
	if t.Ended() || now-t.unnamedReported >= time.Second {
		report(t.unnamed, "mappings locked")
		t.unnamed, t.unnamedReported = 0, now
	}
}

// Detach hands on the last samples and stops sampling. It does nothing to a target that has ended.
func (t *Instance) Detach(reason string) {
	if t.Ended() {
		return
	}
	c := t.collector
	if err := c.deliver(monotonic()); err != nil {
		c.options.Warn(err)
	}
	c.chargeOwnTime()
	t.end(reason)
	c.setSharedClocks()
}

// Progress returns the samples so far, and what sampling has cost of late, in cores.
func (t *Instance) Progress() (samples uint64, cost float64) {
	l := &t.ledger
	// The running mean starts from zero.
	return t.summary.Samples, l.mean / max(0.01, 1-smooth(1, 0, l.settled-l.began, costMemory))
}

// Ended reports whether the sink has had the end of the profile.
func (t *Instance) Ended() bool { return t.summary.Reason != "" }

func (t *Instance) end(reason string) {
	now := monotonic()
	t.summary.Reason = reason
	t.reportLosses(now)
	t.report(now, profile.Pace{Detail: true})
	t.account(now)
	t.summary.Time, t.summary.Overhead = t.clamp(now), t.ledger.overhead(now)
	t.release()
	t.sink.End(t.summary)
}

func (t *Instance) release() {
	t.clocks.close()
	t.meter.counters.close()
	for _, p := range t.processes {
		p.leave()
	}
	c := t.collector
	c.targets = slices.DeleteFunc(c.targets, func(other *Instance) bool { return other == t })
}
