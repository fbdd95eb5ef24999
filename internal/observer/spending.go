package observer

import (
	"slices"
	"time"

	"phased/event"
	"phased/internal/profile"
)

// spending works out what a target used during a phase.
type spending struct {
	cpu, detail series
}

// keptReadings reach back as far as a phase's start can lie when it is recognised.
const keptReadings = 256

// A series is the latest readings of running totals, and the first of the present phase.
type series struct {
	latest []reading
	first  reading
	begun  bool // there is a first
}

type reading struct {
	time, cpu time.Duration
	profile.Detail
}

func (s *spending) add(u profile.Usage) {
	s.cpu.add(reading{time: u.Time, cpu: u.CPU})
	if u.Detail != nil {
		s.detail.add(reading{time: u.Time, Detail: *u.Detail})
	}
}

func (s *series) add(r reading) {
	s.latest = append(s.latest[max(0, len(s.latest)-keptReadings):], r)
	if !s.begun {
		s.first, s.begun = r, true
	}
}

func (s *spending) begin(since time.Duration) {
	for _, series := range []*series{&s.cpu, &s.detail} {
		i := slices.IndexFunc(series.latest, func(r reading) bool { return r.time >= since })
		if series.begun = i >= 0; series.begun {
			series.first = series.latest[i]
		}
	}
}

// wantsDetail reports whether the phase has yet to have two readings in detail, well apart.
func (s *spending) wantsDetail() bool {
	d := &s.detail
	return !d.begun || len(s.cpu.latest) > 0 && d.latest[len(d.latest)-1].time == d.first.time &&
		s.cpu.latest[len(s.cpu.latest)-1].time-d.first.time > 300*time.Millisecond
}

// span returns the first and last readings within the phase, which no neighbour has a part in. If it
// has too few, it returns the two nearest its end.
func (s *series) span(end time.Duration) (from, to reading, ok bool) {
	if len(s.latest) < 2 {
		return from, to, false
	}
	last := len(s.latest) - 1
	for last > 0 && s.latest[last].time > end {
		last--
	}
	if s.begun && s.latest[last].time > s.first.time {
		return s.first, s.latest[last], true
	}
	last = min(last, len(s.latest)-2)
	from, to = s.latest[last], s.latest[last+1]
	return from, to, to.time > from.time
}

// until returns the figures of the phase that ended at the given time, or nil if there are none.
func (s *spending) until(end time.Duration) *event.Resources {
	from, to, ok := s.cpu.span(end)
	if !ok {
		return nil
	}
	used := &event.Resources{Cores: round(float64(to.cpu-from.cpu)/float64(to.time-from.time), 2)}
	if from, to, ok = s.detail.span(end); ok {
		seconds, kernel := (to.time - from.time).Seconds(), to.Kernel-from.Kernel
		used.KernelShare = round(float64(kernel)/float64(max(1, kernel+to.User-from.User)), 2)
		used.FaultsPerS = round(float64(to.Faults-from.Faults)/seconds, 1)
		used.SwitchesPerS = round(float64(to.Switches-from.Switches)/seconds, 1)
		used.IPC = round(float64(to.Instructions-from.Instructions)/float64(max(1, to.Cycles-from.Cycles)), 2)
	}
	return used
}
