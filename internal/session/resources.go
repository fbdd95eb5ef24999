package session

import (
	"slices"
	"time"

	"phased/event"
	"phased/word/profile"
)

// A resourceMeter works out what an instance used during a visit, from the readings taken within the visit.
type resourceMeter struct {
	cpu, detail series
	uncounted   int // how many readings so far have missed some context switches
}

const (
	// keptReadings is enough to reach back to the start of a visit at the time it is recognised.
	keptReadings = 256

	// The CPU time of a running thread is up to a scheduler tick old, and the kernel splits it into user
	// and kernel time in steps of 10 ms. Shorter spans would give figures that are off by over a tenth.
	shortestSpan = 50 * time.Millisecond
	leastToSplit = 100 * time.Millisecond

	// The time of a change is known only to within a few samples, so a reading this close to it may
	// belong to the neighbouring visit.
	changeError = 10 * time.Millisecond
)

// A series holds the latest readings of running totals, and the first reading of the present visit.
type series struct {
	latest []reading
	first  reading
	begun  bool // first is set
}

type reading struct {
	time, cpu time.Duration
	profile.Detail
	uncounted int
}

func (rm *resourceMeter) add(u profile.Usage) {
	rm.cpu.add(reading{time: u.Time, cpu: u.CPU})
	if u.Detail == nil {
		return
	}
	if u.Detail.Switches == profile.Uncounted {
		rm.uncounted++
	}
	rm.detail.add(reading{u.Time, u.CPU, *u.Detail, rm.uncounted})
}

func (s *series) add(r reading) {
	s.latest = append(s.latest[max(0, len(s.latest)-keptReadings):], r)
	if !s.begun {
		s.first, s.begun = r, true
	}
}

func (rm *resourceMeter) begin(since time.Duration) {
	for _, series := range []*series{&rm.cpu, &rm.detail} {
		i := slices.IndexFunc(series.latest, func(r reading) bool { return r.time >= since+changeError })
		if series.begun = i >= 0; series.begun {
			series.first = series.latest[i]
		}
	}
}

// wantsDetail reports whether a detailed reading is due. They are spaced by a third of the visit so far,
// so that they span most of the visit whenever it ends.
func (rm *resourceMeter) wantsDetail(now time.Duration) bool {
	d := &rm.detail
	if !d.begun {
		return true
	}
	last := d.latest[len(d.latest)-1].time
	return now-last >= (last-d.first.time)/3
}

// span returns the first and last readings within a visit, if they span half of it or more.
func (s *series) span(since, end time.Duration) (from, to reading, ok bool) {
	for _, r := range slices.Backward(s.latest) {
		if r.time <= end-changeError {
			return s.first, r, s.begun && r.time-s.first.time >= max(shortestSpan, (end-since)/2)
		}
	}
	return from, to, false
}

// during returns those figures of a visit that could be measured, or nil if there are none.
func (rm *resourceMeter) during(since, end time.Duration) *event.Resources {
	from, to, detailed := rm.detail.span(since, end)
	if !detailed {
		var ok bool
		if from, to, ok = rm.cpu.span(since, end); !ok {
			return nil
		}
	}
	seconds := (to.time - from.time).Seconds()
	used := &event.Resources{Cores: round((to.cpu-from.cpu).Seconds()/seconds, 2)}
	if !detailed {
		return used
	}
	used.FaultsPerS = new(round(float64(to.Faults-from.Faults)/seconds, 1))
	used.IPC = round(float64(to.Instructions-from.Instructions)/float64(max(1, to.Cycles-from.Cycles)), 2)
	if kernel, user := to.Kernel-from.Kernel, to.User-from.User; kernel+user >= leastToSplit {
		used.KernelShare = new(round(float64(kernel)/float64(kernel+user), 2))
	}
	if to.uncounted == from.uncounted && from.Switches != profile.Uncounted {
		used.SwitchesPerS = new(round(float64(to.Switches-from.Switches)/seconds, 1))
	}
	return used
}
