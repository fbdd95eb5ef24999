package session

import (
	"math"
	"slices"
	"time"

	"phased/word/profile"
)

// Warm-up is judged in rounds of the time that an instance spends in phases. docs/steady.md gives the method.
const (
	shortestRound = 2 * time.Second
	roundsPerAge  = 8 // a round lasts this part of the time so far, since a slow warm-up changes slowly
	roundSamples  = 30
	calmRounds    = 2

	// A round is calm if it stays under all of these.
	mostDrift     = 0.1  // of its samples
	mostCompiling = 0.2  // of its samples; a JIT compiler goes on at less for minutes after it has stopped mattering
	mostGrowth    = 0.03 // of the resident memory

	// A frame's share must move by this many standard errors to count. One of hundreds will move by three by chance.
	driftErrors    = 4
	mostRemembered = 256
)

// A warmup finds the moment from which an instance is steady.
type warmup struct {
	pending []warmupSample // whose phase is not yet certain
	frames  []uint16       // of those

	earlier, round      map[int]*frameCounts // by phase
	samples, compiling  int                  // in this round
	age, roundAt        time.Duration        // the time in phases so far, and when the round began
	last, began         time.Duration        // the times of the latest sample, and of the round's first
	resident, roundFrom uint64               // the memory in use now, and when the round began

	calm      int           // rounds in a row
	calmSince time.Duration // when the first of them began
}

type warmupSample struct {
	time      time.Duration
	frames    int
	compiling bool
}

// frameCounts are how many of a phase's samples had each function on their stacks.
type frameCounts struct {
	samples float64
	with    map[uint16]float64
}

func (w *warmup) isOver() bool { return w.calm >= calmRounds }

func (w *warmup) add(s *profile.Sample, compiling bool) {
	first := len(w.frames)
	if w.frames = append(w.frames, s.Frames...); !s.Kernel {
		w.frames = append(w.frames, s.At.Method()) // under a script, this changes when the code is compiled
	}
	slices.Sort(w.frames[first:])
	w.frames = w.frames[:first+len(slices.Compact(w.frames[first:]))]
	w.pending = append(w.pending, warmupSample{s.Time, len(w.frames) - first, compiling})
}

// settle counts the samples up to a time as a phase's. Those of phase 0, which is none, are dropped.
func (w *warmup) settle(phase int, until time.Duration) {
	done, frames := 0, w.frames
	for ; done < len(w.pending) && w.pending[done].time <= until; done++ {
		s := w.pending[done]
		if phase != 0 && !w.isOver() {
			w.count(phase, s, frames[:s.frames])
		}
		w.last, frames = s.time, frames[s.frames:]
	}
	w.pending, w.frames = w.pending[done:], frames
}

func (w *warmup) count(phase int, s warmupSample, frames []uint16) {
	if w.samples == 0 {
		w.round, w.roundAt, w.began, w.roundFrom = map[int]*frameCounts{}, w.age, s.time, w.resident
	} else if gap := s.time - w.last; gap < time.Second { // a longer one was idleness
		w.age += gap
	}
	if w.round[phase] == nil {
		w.round[phase] = &frameCounts{with: map[uint16]float64{}}
	}
	counts := w.round[phase]
	for _, number := range frames {
		counts.with[number]++
	}
	if counts.samples, w.samples = counts.samples+1, w.samples+1; s.compiling {
		w.compiling++
	}
	if w.samples >= roundSamples && w.age-w.roundAt >= max(shortestRound, w.roundAt/roundsPerAge) {
		w.endRound()
	}
}

func (w *warmup) endRound() {
	var drifted float64
	for phase, counts := range w.round {
		drifted += counts.samples * w.drift(phase, counts)
	}
	growth := float64(w.resident)/float64(max(1, w.roundFrom)) - 1
	isCalm := drifted < mostDrift*float64(w.samples) && float64(w.compiling) < mostCompiling*float64(w.samples) && growth < mostGrowth
	if w.calm++; !isCalm {
		w.calm = 0
	} else if w.calm == 1 {
		w.calmSince = w.began
	}
	if w.earlier == nil || len(w.earlier) > mostRemembered {
		w.earlier = map[int]*frameCounts{}
	}
	// Calm rounds are all set against what came before them, so that slow drift adds up.
	for phase, counts := range w.round {
		if earlier := w.earlier[phase]; !earlier.canJudge(counts) || !isCalm && counts.canJudge(earlier) {
			w.earlier[phase] = counts
		}
	}
	w.samples, w.compiling = 0, 0
}

// drift sets a round's samples of a phase against its earlier ones. A new phase is set against the earlier phase that
// is most like it, since the detector also tells apart code that has only been compiled again.
func (w *warmup) drift(phase int, counts *frameCounts) float64 {
	if own := w.earlier[phase]; own.canJudge(counts) {
		return counts.drift(own)
	}
	least := 1.0
	for _, other := range w.earlier {
		if other.canJudge(counts) {
			least = min(least, counts.drift(other))
		}
	}
	return least
}

// canJudge reports whether there are enough samples to set others against. A round may catch only the edge of a visit.
func (c *frameCounts) canJudge(other *frameCounts) bool {
	return c != nil && c.samples >= min(roundSamples, other.samples/4)
}

// drift returns the most that any function's share has moved, of those that have moved more than by chance.
func (c *frameCounts) drift(earlier *frameCounts) (most float64) {
	for _, side := range []*frameCounts{c, earlier} {
		for number := range side.with {
			now, then := c.with[number], earlier.with[number]
			pooled, moved := (now+then)/(c.samples+earlier.samples), math.Abs(now/c.samples-then/earlier.samples)
			if moved > driftErrors*math.Sqrt(pooled*(1-pooled)*(1/c.samples+1/earlier.samples)) {
				most = max(most, moved)
			}
		}
	}
	return most
}
