package session

import (
	"slices"
	"time"

	"phased/event"
	"phased/word/profile"
)

// spending works out what a target used during a visit, from the readings that were taken within it.
type spending struct {
	cpu, detail series
	uncounted   int // readings so far that missed some context switches
}

const (
	// keptReadings reach back as far as a visit's start can lie when it is recognised.
	keptReadings = 256

	// The CPU time of a running thread is up to a scheduler tick old, and the kernel splits it into user
	// and kernel time in steps of 10 ms. Shorter spans would give figures that are off by over a tenth.
	shortestSpan = 50 * time.Millisecond
	leastToSplit = 100 * time.Millisecond

	// A change is placed only to within a few samples, so a reading this near may be the neighbour's.
	changeError = 10 * time.Millisecond
)

// A series is the latest readings of running totals, and the first of the present visit.
type series struct {
	latest []reading
	first  reading
	begun  bool // there is a first
}

type reading struct {
	time, cpu time.Duration
	profile.Detail
	uncounted int
}

func (s *spending) add(u profile.Usage) {
	s.cpu.add(reading{time: u.Time, cpu: u.CPU})
	if u.Detail == nil {
		return
	}
	if u.Detail.Switches == profile.Uncounted {
		s.uncounted++
	}
	s.detail.add(reading{u.Time, u.CPU, *u.Detail, s.uncounted})
}

func (s *series) add(r reading) {
	s.latest = append(s.latest[max(0, len(s.latest)-keptReadings):], r)
	if !s.begun {
		s.first, s.begun = r, true
	}
}

func (s *spending) begin(since time.Duration) {
	for _, series := range []*series{&s.cpu, &s.detail} {
		i := slices.IndexFunc(series.latest, func(r reading) bool { return r.time >= since+changeError })
		if series.begun = i >= 0; series.begun {
			series.first = series.latest[i]
		}
	}
}

// wantsDetail spaces readings by a third of the visit so far, so that they span most of it whenever it ends.
func (s *spending) wantsDetail(now time.Duration) bool {
	d := &s.detail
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

// during returns the figures of a visit that could be measured, or nil if none could.
func (s *spending) during(since, end time.Duration) *event.Resources {
	from, to, detailed := s.detail.span(since, end)
	if !detailed {
		var ok bool
		if from, to, ok = s.cpu.span(since, end); !ok {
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
