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

// An Instance is a set of processes that are sampled as one: one process tree or cgroup of a target.
type Instance struct {
	warnedOfRuntime bool

	collector   *Collector
	spec        Spec
	sink        PacedSink
	slot        uint16
	bpfState    *bpf.Instance
	methods     *word.Table
	encoder     *encode.Encoder
	processes   map[int]*process
	fileLimiter stall.Limiter // for reading mapped files
	mapsLimiter stall.Limiter // for reading /proc/PID/maps
	stalled     bool          // the user has been warned that fileLimiter stalled

	kind        clockKind
	clocks      *clocks       // the per-thread clocks; nil while another kind is used
	cpus        []int         // where the per-CPU clocks are needed
	clocksStale bool          // some clocks are inherited or missing, so a new period needs new clocks
	wanted      time.Duration // the period that rate control asks for
	period      time.Duration // the period in effect
	drift       drift
	meter       meter
	account     account
	pace        profile.Pace  // as of the last update
	updated     time.Duration // when that was

	translated translatedModules
	places     familiarPlaces
	looks      lookTimer
	threads    threadSet
	waits      waitReader

	due         time.Duration // when to update the instance next
	slack       time.Duration // how early the update may run, to share another instance's wake
	latest      time.Duration // the latest time that the sink was given
	mapsDevice  bool          // known only without BPF
	idle        bool
	needsRescan bool // records were lost while the instance seemed to be asleep
	newSamples  int  // samples since the last chargeOwnTime
	misses      int  // look-ahead misses translated since the last update
	sample      profile.Sample
	summary     profile.Summary

	// ringFull and ringBusy count the lost samples already reported. unnamed counts those yet to be reported.
	ringFull, ringBusy, unnamed uint64
	unnamedReported             time.Duration
}

// Attach starts to sample an instance. The sink is told when all its processes have ended.
func (c *Collector) Attach(spec Spec, sink PacedSink) (*Instance, error) {
	in := &Instance{collector: c, spec: spec, sink: sink, cpus: c.cpus, methods: new(word.Table), processes: map[int]*process{}}
	in.encoder, in.meter.active = encode.New(in.methods, spec.Paths), map[int]time.Duration{}
	if err := in.takeSlot(); err != nil {
		return nil, err
	}
	c.instances = append(c.instances, in)
	if in.wantsEverything() && c.translator != nil {
		atomic.StoreUint32(&in.bpfState.WakeForNew, 1)
	}
	header, err := in.start()
	if err != nil {
		in.release()
		return nil, err
	}
	c.setSharedClocks()
	sink.Begin(header)
	in.report(header.Time, profile.Pace{Detail: true, Effort: 1})
	return in, nil
}

func (in *Instance) takeSlot() error {
	c := in.collector
	for slices.ContainsFunc(c.instances, func(other *Instance) bool { return other.slot == in.slot }) {
		in.slot++
	}
	switch {
	case c.sampler == nil:
		in.bpfState = new(bpf.Instance)
	case int(in.slot) < len(c.sampler.Instances):
		in.bpfState = &c.sampler.Instances[in.slot]
		*in.bpfState = bpf.Instance{}
	default:
		return fmt.Errorf("cannot watch more than %d targets: start another phased for the rest", len(c.sampler.Instances))
	}
	return nil
}

func (in *Instance) start() (profile.Header, error) {
	if len(in.spec.PIDs) == 0 {
		return profile.Header{}, errors.New("a target needs a process")
	}
	pid, name, err := Identify(in.spec.PIDs[0])
	if err != nil {
		return profile.Header{}, err
	}
	if in.spec.Name == "" {
		in.spec.Name = name
	}
	if err := in.Add(append([]int{pid}, in.spec.PIDs[1:]...)); err != nil {
		return profile.Header{}, err
	}
	// CAP_PERFMON is enough to sample a process and to list its mappings, but not to read its code.
	if _, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid)); errors.Is(err, fs.ErrPermission) {
		in.collector.options.Warn(fmt.Errorf("functions will have no names: %w", explainProcess(pid, err)))
	}
	if in.collector.sampler != nil {
		in.findRuntimes() // so that BPF lists their frames from the first tick
	}
	now := monotonic()
	in.due = now
	in.account.start(now, in.collector.costs)
	if err := in.adjustRate(now, in.sink.Pace()); err != nil {
		return profile.Header{}, err
	}
	if in.collector.sampler == nil {
		in.rescan() // without BPF, changes are recorded only once the clocks are open
	}
	return profile.Header{
		Time: in.clamp(now), Epoch: in.meter.currentEpoch(), Target: in.spec.Name, PID: pid, Container: in.spec.Container, Pod: in.spec.Pod,
		Source: in.collector.source, Transport: in.collector.transport(), Methods: in.methods, Runtimes: in.findRuntimes(),
	}, nil
}

// update drops exited processes and, when due, reports losses and usage and adjusts the sampling rate.
func (in *Instance) update(now time.Duration) {
	in.reap()
	if len(in.processes) == 0 {
		in.end("exited")
		return
	}
	woken := in.idle && in.meter.sampled || in.places.hasWoken(in.bpfState)
	if now < in.due-in.slack && !woken {
		return
	}
	in.reportLosses(now)
	if in.fileLimiter.Stalled() && !in.stalled {
		in.stalled = true
		in.collector.options.Warn(fmt.Errorf("%s: %w, so its code has no names until they do: check its network and FUSE mounts", in.spec.Name, stall.ErrStalled))
	}
	in.report(now, in.sink.Pace())
	pace := in.sink.Pace()
	pace.WakeOnNovelty = pace.WakeOnNovelty && in.collector.sampler != nil && in.account.credit > 0
	in.pace, in.updated = pace, now
	in.places.update(in.bpfState, pace)
	if !in.wantsEverything() {
		atomic.StoreUint32(&in.bpfState.Unfollowed, uint32(256*pace.Undirected))
	}
	if err := in.adjustRate(now, pace); err != nil {
		in.collector.options.Warn(fmt.Errorf("%s: %w", in.spec.Name, err))
	}
	// An instance that was just sampled is read again soon. An idle one wakes the collector at its next sample.
	in.idle = pace.Idle && !in.meter.sampled
	in.meter.sampled = false
	latency := in.account.latency(pace, in.budget())
	if in.collector.sampler == nil && in.clocks != nil && !in.idle { // a perf ring holds few copies of a stack
		latency = min(latency, in.period*time.Duration(in.collector.rings.size/int(max(in.clocks.stackSize, 1024)))/3)
	}
	if in.idle && in.collector.sampler != nil {
		atomic.StoreUint32(&in.bpfState.Wake, 1)
		latency = max(latency, idleLatency)
	}
	// Each round of misses shows only the next stretch of new code, so rounds must not be far apart.
	if in.misses >= warmingMisses {
		latency = min(latency, warmingLatency)
	}
	in.misses = 0
	in.due, in.slack = now+latency, latency/2
}

const (
	idleLatency    = time.Second
	warmingLatency = 100 * time.Millisecond
	warmingMisses  = 4
)

// wantsEverything reports whether every tick should get its look-ahead.
func (in *Instance) wantsEverything() bool { return in.spec.Rate > 0 || in.spec.Paths }

// clamp returns a time no earlier than any that the sink has had.
func (in *Instance) clamp(at time.Duration) time.Duration {
	in.latest = max(in.latest, at.Truncate(profile.Resolution))
	return in.latest
}

func (in *Instance) gap(at time.Duration, lost uint64, reason string) {
	in.drift.isCounting = false
	in.sink.Gap(profile.Gap{Time: in.clamp(at), Lost: lost, Reason: reason})
}

// reportLosses tells the sink of the samples that were dropped since the last call.
func (in *Instance) reportLosses(now time.Duration) {
	// If this round was held up, the losses are of a later time than it has delivered, and are left to the next.
	if !in.Ended() && monotonic()-now > 250*time.Millisecond {
		return
	}
	report := func(lost uint64, reason string) {
		if lost > 0 {
			in.gap(now, lost, reason)
		}
	}
	full, busy := atomic.LoadUint64(&in.bpfState.Lost), atomic.LoadUint64(&in.bpfState.Busy)
	report(full-in.ringFull, profile.RingFull)
	report(busy-in.ringBusy, "ring busy")
	in.ringFull, in.ringBusy = full, busy
	if in.Ended() || now-in.unnamedReported >= time.Second {
		report(in.unnamed, "mappings locked")
		in.unnamed, in.unnamedReported = 0, now
	}
}

// Detach delivers the last samples and stops sampling. It does nothing to an instance that has ended.
func (in *Instance) Detach(reason string) {
	if in.Ended() {
		return
	}
	c := in.collector
	if err := c.deliver(monotonic()); err != nil {
		c.options.Warn(err)
	}
	c.chargeOwnTime()
	in.end(reason)
	c.setSharedClocks()
}

// Ended reports whether the sink has had the end of the profile.
func (in *Instance) Ended() bool { return in.summary.Reason != "" }

func (in *Instance) end(reason string) {
	now := monotonic()
	in.summary.Reason = reason
	in.reportLosses(now)
	in.report(now, profile.Pace{Detail: true, Effort: 1})
	in.updateAccount(now, in.sink.Pace())
	in.summary.Time = in.clamp(now)
	in.summary.Overhead = float64(in.account.spent) / float64(max(1, now-in.account.began))
	in.release()
	in.sink.End(in.summary)
}

func (in *Instance) release() {
	in.clocks.close()
	in.meter.counters.close()
	in.threads.close()
	for _, p := range in.processes {
		p.leave()
	}
	c := in.collector
	c.instances = slices.DeleteFunc(c.instances, func(other *Instance) bool { return other == in })
}
