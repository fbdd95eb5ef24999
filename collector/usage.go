package collector

import (
	"time"

	"github.com/prometheus/procfs"

	"phased/internal/proc"
	"phased/word/profile"
)

// A meter follows what a target uses.
type meter struct {
	epoch  time.Time
	cpu    time.Duration // in all, since sampling began
	detail profile.Detail

	read, detailed      reading
	threadTotals        map[int]resources // at the last reading in detail, if only some threads are watched
	schedules           map[int]procfs.ProcSchedstat
	complete            bool         // they are of all threads, so one that is not among them is new
	active              map[int]bool // the threads of a crowd that have been sampled
	counters            *counters
	cpuAtDetail         time.Duration
	cores, switchesPerS float64

	// What the kernel's records and the samples have shown since it was last asked.
	threads, births int
	exits, sampled  bool
	regrouped       bool // other threads need clocks
}

// A reading is when something was last read, and what that cost.
type reading struct{ at, cost time.Duration }

// due spaces readings out so that they take no more than one part in so many of a core.
func (r reading) due(now, soonest time.Duration, parts int) bool {
	return now-r.at >= max(soonest, r.cost*time.Duration(parts))
}

// measure makes a reading.
func (r *reading) measure(now time.Duration, read func()) {
	cpu, start := ownTime(), monotonic()
	read()
	// Other goroutines inflate the one clock, and being preempted the other. A first reading is
	// slow for reasons of its own, so the figure may only double each time.
	*r = reading{now, min(ownTime()-cpu, monotonic()-start, 2*r.cost+20*time.Microsecond)}
}

// report gives the sink the target's usage, as often and as fully as is cheap.
func (t *Instance) report(now time.Duration, pace profile.Pace) {
	m := &t.meter
	eager := pace.Detail && m.detailed.due(now, 50*time.Millisecond, 200)
	if !eager && !m.read.due(now, 0, 2000) {
		return
	}
	before, elapsed := m.cpu, now-m.read.at
	m.read.measure(now, t.readCPU)
	// The estimate rises at once, since a period that is too short is the costly mistake.
	if cores := float64(m.cpu-before) / float64(max(elapsed, 20*time.Millisecond)); cores > 1.5*m.cores {
		m.cores = cores
	} else {
		m.cores = smooth(m.cores, cores, elapsed, 300*time.Millisecond)
	}

	usage := profile.Usage{Time: t.clamp(now), Epoch: m.currentEpoch()}
	if eager || m.detailed.due(now, time.Second, 3000) && m.cpu-m.cpuAtDetail > time.Millisecond {
		switches, elapsed := m.detail.Switches, now-m.detailed.at
		m.detailed.measure(now, func() { usage.Detail = new(t.readDetail()) })
		m.cpuAtDetail, m.switchesPerS = m.cpu, float64(m.detail.Switches-switches)/elapsed.Seconds()
	}
	usage.CPU = m.cpu.Truncate(profile.Resolution)
	t.sink.Usage(usage)
}

// currentEpoch returns the date at monotonic time zero. It changes only when the clock has been stepped.
func (m *meter) currentEpoch() time.Time {
	const jitter = 100 * time.Millisecond
	if epoch := time.Now().Round(0).Add(-monotonic()); epoch.Sub(m.epoch).Abs() > jitter {
		m.epoch = epoch
	}
	return m.epoch
}

func (t *Instance) readCPU() {
	if t.spec.Thread != "" {
		t.meter.cpu += t.readSchedules()
		for _, p := range t.processes {
			p.sampled = 0
		}
		return
	}
	for _, p := range t.processes {
		cpu, ok := proc.CPUTime(p.pid)
		if !ok {
			p.mayHaveEnded, t.meter.exits = true, true
			continue
		}
		t.meter.cpu += max(0, cpu-p.cpu)
		p.cpu, p.sampled = cpu, 0
	}
}
