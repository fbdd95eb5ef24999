package report

import (
	"maps"
	"math"
	"slices"
	"time"

	"phased/internal/analysis/digest"
	"phased/word/profile"
)

// A profile is cut into slices, from which the page sums up any range. These bound their size, however long it is.
const (
	evenSlices   = 2000 // and one more for each visit
	sliceSamples = 8    // fewer in a slice would show only noise
	allStacks    = 300_000
	allWaits     = 60_000
)

// A slice is a stretch of time within one phase, or none.
type slice struct {
	end         time.Duration
	phase       int
	samples     int
	cpu, looked time.Duration
	running     []weighed
	waiting     []weighed
	threads     map[profile.Thread]time.Duration
}

type weighed struct {
	stackKey
	time time.Duration
}

// A stackKey is a chain, and in the low byte an index of kinds.
type stackKey uint64

// kinds are those of waits, after none for a stack that ran.
var kinds = slices.Sorted(slices.Values(append([]profile.WaitKind{""}, profile.WaitKinds...)))

func keyOf(s digest.Stack) stackKey {
	return stackKey(chainOf(s))<<8 | stackKey(slices.Index(kinds, s.Kind))
}

func (k stackKey) chain() chain           { return chain(k >> 8) }
func (k stackKey) kind() profile.WaitKind { return kinds[uint8(k)] }

// A slicer is a sink that fills a profile's slices. The digest gives it the stacks.
type slicer struct {
	profile.Discard
	slices           []slice
	at               int // the slice that is being filled
	running, waiting map[stackKey]time.Duration
	settings         map[*digest.Setting]time.Duration // of the running stacks

	start, looked time.Duration
	usage         *profile.Usage  // the latest
	used          []time.Duration // by slice, as the readings of usage have it
}

func newSlicer(t *digest.Timeline) *slicer {
	s := &slicer{running: map[stackKey]time.Duration{}, waiting: map[stackKey]time.Duration{}, settings: map[*digest.Setting]time.Duration{}}
	count := min(evenSlices, max(int(t.Detach.Samples/sliceSamples), int(t.Length/time.Second), 1))
	longest, last := t.Length/time.Duration(count)+1, time.Duration(0)
	cut := func(phase int, end time.Duration) {
		if length := end - last; length > 0 {
			for parts, i := (length+longest-1)/longest, time.Duration(1); i <= parts; i++ {
				s.slices = append(s.slices, slice{end: end - length/parts*(parts-i), phase: phase})
			}
			last = end
		}
	}
	for _, v := range t.Visits {
		cut(0, v.Start)
		cut(v.Phase, v.End)
	}
	cut(0, t.Length)
	s.used = make([]time.Duration, len(s.slices))
	return s
}

func (s *slicer) Begin(h profile.Header) { s.start, s.looked = h.Time, h.Time }

// reach returns the slice of a time, and closes those before it.
func (s *slicer) reach(at time.Duration) *slice {
	for s.at < len(s.slices)-1 && at-s.start >= s.slices[s.at].end {
		s.close()
		s.at++
	}
	return &s.slices[s.at]
}

func (s *slicer) close() {
	// The offsets are spread evenly, so that what one slice drops another keeps.
	_, offset := math.Modf(float64(s.at) * math.Phi)
	s.slices[s.at].running = thin(s.running, allStacks/len(s.slices), offset)
	s.slices[s.at].waiting = thin(s.waiting, allWaits/len(s.slices), offset)
	s.slices[s.at].threads = map[profile.Thread]time.Duration{}
	for setting, time := range s.settings {
		s.slices[s.at].threads[setting.Thread] += time
	}
	clear(s.settings)
	clear(s.running)
	clear(s.waiting)
}

// thin returns at most so many stacks. If there are more it takes an even sample of their time, at an offset from 0 to 1.
func thin(times map[stackKey]time.Duration, most int, offset float64) []weighed {
	var whole time.Duration
	keys := slices.AppendSeq(make([]stackKey, 0, len(times)), maps.Keys(times))
	slices.Sort(keys)
	kept := make([]weighed, len(keys))
	for i, key := range keys {
		kept[i] = weighed{key, times[key]}
		whole += kept[i].time
	}
	if most = max(1, most); len(kept) <= most {
		return kept
	}
	step := max(1, whole/time.Duration(most))
	carried := time.Duration(offset * float64(step))
	for i := range kept {
		carried += kept[i].time
		kept[i].time, carried = carried/step*step, carried%step
	}
	return slices.Clone(slices.DeleteFunc(kept, func(w weighed) bool { return w.time == 0 }))
}

func (s *slicer) count(at time.Duration, stack digest.Stack, w digest.Weight) {
	now, key := s.reach(at), keyOf(stack)
	if stack.Kind != "" {
		s.waiting[key] += w.Time
		return
	}
	s.running[key] += w.Time
	s.settings[stack.Setting] += w.Time
	now.samples, now.cpu = now.samples+1, now.cpu+w.Time
}

func (s *slicer) Waits(look *profile.Waits) {
	s.reach(look.Time).looked += look.Time - s.looked
	s.looked = look.Time
}

// Usage spreads the CPU time since the last reading evenly over the time since then.
func (s *slicer) Usage(u profile.Usage) {
	s.reach(u.Time)
	if before := s.usage; before != nil && u.Time > before.Time {
		cores := float64(max(0, u.CPU-before.CPU)) / float64(u.Time-before.Time)
		for i, end := s.at, u.Time-s.start; i >= 0 && end > before.Time-s.start; i-- {
			start := before.Time - s.start
			if i > 0 {
				start = max(start, s.slices[i-1].end)
			}
			s.used[i], end = s.used[i]+time.Duration(cores*float64(end-start)), start
		}
	}
	if s.usage == nil || u.Time > s.usage.Time {
		s.usage = &u
	}
}

// End takes the CPU time from the readings if there were any, since samples only come near it.
func (s *slicer) End(profile.Summary) {
	if s.close(); s.usage != nil && s.usage.CPU > 0 {
		for i := range s.slices {
			s.slices[i].cpu = s.used[i]
		}
	}
}
