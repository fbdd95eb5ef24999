package detector

import (
	"math"
	"time"
)

// Windows of 4, 8, 16, 32 and 64 blocks are compared with the rest of the visit. A large change shows
// in a short window, and a subtle one later, in a long one.
const (
	scales         = 5
	shortestWindow = blocksPerMinPhase / 2
	longestWindow  = shortestWindow << (scales - 1)
)

var (
	fewestToDecide         = 24
	sure                   = 3.0
	suspectAt              = 0.5
	leastEffect            = 0.05
	briefEffect            = 0.35
	briefPower             = 1.0
	knownDiscount          = 0.4
	wobbleGain             = 2.0
	priorSamples   float32 = 300
	partShare              = 0.2
	patience               = 2.0
	wobbleMemory   float32 = 200
	excursionGain          = 1.5
)

// wobble is how much a phase's windows differ from it beyond chance, at each scale.
type wobble struct {
	Squares, Count [scales]float32
}

func (w *wobble) learn(seen [scales]float32) {
	for scale, excess := range seen {
		if excess >= 0 {
			w.Count[scale] = min(w.Count[scale]+1, wobbleMemory)
			w.Squares[scale] += (excess*excess - w.Squares[scale]) / w.Count[scale]
		}
	}
}

// threshold returns the effect that behaviour of the given length, in shortest phases, must have to
// be another phase.
func (w *wobble) threshold(length, discount float64) float64 {
	scale := min(max(int(math.Log2(length)+1.5), 0), scales-1)
	return leastEffect + discount*briefEffect/math.Pow(length, briefPower) + wobbleGain*math.Sqrt(float64(w.Squares[scale]))
}

// findFirst begins a visit where there is none, once there is enough to know it by.
func (a *Auto) findFirst() *Change {
	points := a.recent.closed()
	if len(points) < fewestToDecide || a.now-points[0].time < a.minPhase {
		return nil
	}
	a.window = signature{}
	a.window.add(points, 1)
	match := a.known.nearest(&a.window, nil, 1)
	if match.doubtful && a.length(points) < patience {
		return nil
	}
	return a.begin(len(points), match)
}

// length returns how long the latest points have lasted, in shortest phases. Too few samples count
// as too short a time.
func (a *Auto) length(points []point) float64 {
	return min(float64(a.now-points[0].time)/float64(a.minPhase), float64(len(points))/float64(fewestToDecide))
}

// findChange looks for a change that has lasted long enough, and begins the next visit if it finds one.
func (a *Auto) findChange() *Change {
	suspect, view := a.scan()
	if suspect == nil {
		return nil
	}
	a.suspected = a.now + a.minPhase/2
	points := a.locate(suspect, view)
	if points == nil || a.length(points) < 1 {
		return nil
	}
	length, v := a.length(points), a.visit
	a.split(points)
	d := compare(&a.window, &a.before, sure)
	if d.atLeast(sure) < v.phase.wobble.threshold(length, knownDiscount) || !a.persists(points, d.view) {
		return nil
	}
	match := a.known.nearest(&a.window, v.phase, d.effect)
	switch {
	case match.phase == nil && d.atLeast(sure) < v.phase.wobble.threshold(length, 1):
		return nil
	case match.doubtful && length < patience:
		return nil
	}
	return a.begin(len(points), match)
}

// scan returns the window that differs most surely from the rest of the visit, if any does enough to
// be worth a closer look. A long window changes slowly, so it is tried less often.
func (a *Auto) scan() (suspect []point, in view) {
	v, best := a.visit, 0.0
	var seen [scales]float32
	for scale := range scales {
		seen[scale] = -1
		blocks := shortestWindow << scale
		due := v.blocks%(2<<scale) == 0 || a.now < a.suspected
		if !due || blocks+shortestWindow > len(a.recent.starts) {
			continue
		}
		window := a.recent.last(blocks)
		a.split(window)
		d := compare(&a.window, &a.before, sure)
		seen[scale] = float32(max(0, d.atLeast(1)))
		length := float64(blocks) / blocksPerMinPhase
		if d.atLeast(sure*0.8) > suspectAt*v.phase.wobble.threshold(max(length, 1), knownDiscount) && d.effect/d.noise > best {
			suspect, in, best = window, d.view, d.effect/d.noise
		}
	}
	v.wobbles = append(v.wobbles, seen)
	return suspect, in
}

// split tallies the latest points in a.window, and all else that is known of the phase in a.before.
func (a *Auto) split(latest []point) {
	a.window = signature{}
	a.window.add(latest, 1)
	a.before = a.visit.signature
	a.before.blend(&a.window, -1)
	if earlier := &a.visit.phase.signature; earlier.samples > 0 {
		a.before.blend(earlier, min(1, priorSamples/earlier.samples))
	}
}

// locate returns the latest points from where the behaviour in the suspect window most likely began.
func (a *Auto) locate(suspect []point, in view) []point {
	a.split(suspect)
	all := a.recent.closed()
	var found []point
	sum, best := 0.0, 0.0
	for i := len(all) - 1; i >= fewestToDecide/2 && i >= len(all)-3*len(suspect); i-- {
		if sum += odds(&all[i], in, &a.window, &a.before, i >= len(all)-len(suspect)); sum > best {
			found, best = all[i:], sum
		}
	}
	return found
}

// persists reports whether every quarter of the points is more like the window than like what came
// before. A burst or two, such as garbage collections, fails that however much they differ.
func (a *Auto) persists(points []point, in view) bool {
	var quarters [4]float64
	total := 0.0
	for i := range points {
		favour := odds(&points[i], in, &a.window, &a.before, true)
		quarters[i*len(quarters)/len(points)] += favour
		total += favour
	}
	return min(quarters[0], quarters[1], quarters[2], quarters[3]) > partShare*total/float64(len(quarters))
}

var _ = time.Second
