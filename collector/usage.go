package collector

import (
	"time"

	"phased/internal/proc"
	"phased/word/profile"
)

// A meter measures the CPU time and other resources that an instance uses.
type meter struct {
	epoch  time.Time
	cpu    time.Duration // in all, since sampling began
	detail profile.Detail

	read, detailed, affinity reading
	threadTotals             map[int]resources // at the last reading in detail, if only some threads are watched
	schedules                map[int]proc.Schedule
	complete                 bool                  // schedules has every thread, so a thread that it lacks is new
	active                   map[int]time.Duration // the CPU time lately sampled, by thread, if hasManyThreads
	switchesPerCore          float64               // a second, as those threads show it
	counters                 *counters
	cpuAtDetail              time.Duration
	cores, switchesPerS      float64

	// Records and samples set these fields, and the periodic update consumes them.
	threads, newThreads int
	exits, sampled      bool
	threadsChanged      bool // the set of threads that need clocks has changed
}

// A reading is when something was last read, and what that cost.
type reading struct{ at, cost time.Duration }

// due reports whether to read again. Readings are at least minGap apart, and take at most 1/parts of a core.
func (r reading) due(now, minGap time.Duration, parts int) bool {
	return now-r.at >= max(minGap, r.cost*time.Duration(parts))
}

// measure calls read, and records its time and cost.
func (r *reading) measure(now time.Duration, read func()) {
	cpu, start := ownTime(), monotonic()
	read()
	// Other goroutines inflate CPU time and preemption inflates wall time, so the lesser counts. The first reading is
	// unusually slow, so the cost may at most double each time.
	*r = reading{now, min(ownTime()-cpu, monotonic()-start, 2*r.cost+20*time.Microsecond)}
}

// report gives the sink the instance's usage, as often and as fully as is cheap.
func (in *Instance) report(now time.Duration, pace profile.Pace) {
	m := &in.meter
	eager := pace.Detail && m.detailed.due(now, 50*time.Millisecond, 200)
	if !eager && !m.read.due(now, 0, 2000) {
		return
	}
	before, elapsed := m.cpu, now-m.read.at
	m.read.measure(now, in.readCPU)
	// The estimate rises at once, since a period that is too short is the costly mistake.
	if cores := float64(m.cpu-before) / float64(max(elapsed, 20*time.Millisecond)); cores > 1.5*m.cores {
		m.cores = cores
	} else {
		m.cores = smooth(m.cores, cores, elapsed, 300*time.Millisecond)
	}

	usage := profile.Usage{Time: in.clamp(now), Epoch: m.currentEpoch()}
	if eager || m.detailed.due(now, time.Second, int(3000/min(1, pace.Effort))) && m.cpu-m.cpuAtDetail > time.Millisecond {
		switches, elapsed := m.detail.Switches, now-m.detailed.at
		m.detailed.measure(now, func() { usage.Detail = new(in.readDetail()) })
		m.cpuAtDetail, m.switchesPerS = m.cpu, float64(m.detail.Switches-switches)/elapsed.Seconds()
		in.followDrift()
		if in.hasManyThreads() {
			m.switchesPerS = m.switchesPerCore * m.cores
		}
	}
	usage.CPU = m.cpu.Truncate(profile.Resolution)
	in.sink.Usage(usage)
}

// currentEpoch returns the date at monotonic time zero. It changes only when the clock has been stepped.
func (m *meter) currentEpoch() time.Time {
	const jitter = 100 * time.Millisecond
	if epoch := time.Now().Round(0).Add(-monotonic()); epoch.Sub(m.epoch).Abs() > jitter {
		m.epoch = epoch
	}
	return m.epoch
}

func (in *Instance) readCPU() {
	if in.spec.Thread != "" {
		in.meter.cpu += in.readSchedules()
		for _, p := range in.processes {
			p.sampled = 0
		}
		return
	}
	for _, p := range in.processes {
		cpu, ok := proc.CPUTime(p.pid)
		if !ok {
			p.mayHaveEnded, in.meter.exits = true, true
			continue
		}
		in.meter.cpu += max(0, cpu-p.cpu)
		p.cpu, p.sampled = cpu, 0
	}
}
