package detector

import (
	"slices"
	"sort"
	"time"
)

// An alternative is a model that the latest samples may fit better than the present phase: that of another known
// phase, or of a window of recent samples, which stands for something new. Each has a CUSUM for each kind of evidence.
type alternative struct {
	model *model
	sums  [kinds]cusum
}

// A cusum is the greatest sum of evidence over any run of the latest points.
type cusum struct {
	evidence float64
	points   int // the length of that run
}

// A window counts the running or the waiting points in a stretch of the recent ones.
type window struct {
	model
	waiting  bool
	scale    int // its length, in halves of a shortest phase and in fewestSamples
	from, to int
	points   int
}

func (w *window) count(points []point, weight int) {
	for i := range points {
		if points[i].isWaiting() == w.waiting {
			w.add(points[i:i+1], float32(weight))
			w.points += weight
		}
	}
}

// slide moves the window up to a quarter of a shortest phase before now. The latest points are left out, since
// even in a steady program a sample is much like the one before it.
func (w *window) slide(recent []point, now, minPhase time.Duration) {
	for ; w.to < len(recent) && recent[w.to].time <= now-minPhase/4; w.to++ {
		w.count(recent[w.to:w.to+1], 1)
	}
	oldest := now - minPhase/4 - time.Duration(w.scale)*minPhase/2
	for ; w.points > w.scale*fewestSamples && recent[w.from].time < oldest || w.points > maxRecent/2; w.from++ {
		w.count(recent[w.from:w.from+1], -1)
	}
}

// weigh adds a point's evidence to every sum, and returns the greatest sum and its kind.
func (a *Auto) weigh(p *point) (best cusum, in kind) {
	present := a.phase.resolve()
	for k := range kinds {
		features := p.features(k, true)
		for i := range a.alternatives {
			other := &a.alternatives[i]
			sum, allowance, drift := &other.sums[k], p.allowance(k), float32(0)
			switch {
			case k > waits: // among many outcomes, drift would hide all that rise when one falls away
			case i < len(a.windows):
				drift = float32(dispersion)
			case k == calls && p.count > 0: // a known phase has already proved to differ
				allowance /= 2
			}
			// Most sums stay at zero, which shows without the logarithm, since log(1+x) is less than x.
			if len(features) > 0 {
				if ratio := other.model.ratio(present.model, features, 0, drift); sum.evidence > 0 || ratio > 1+allowance {
					// With this bound, a burst that has ended is soon under the threshold again.
					sum.evidence = min(sum.evidence+boundedLog(ratio)-allowance, threshold+mostPerSample)
				}
			}
			if sum.points++; sum.evidence <= 0 {
				*sum = cusum{}
			} else if sum.evidence > best.evidence || sum.evidence == best.evidence && sum.points > best.points {
				best, in = *sum, k
			}
		}
	}
	return best, in
}

// reviewYoungPhase raises an alarm if the latest points have next to nothing in common with those that a new phase began
// with. Such a phase has so few samples that it learns its successor before any sum can rise. Otherwise it returns the given alarm.
func (a *Auto) reviewYoungPhase(alarm cusum, in kind) (cusum, kind) {
	n := a.firstPoints
	if n == 0 || len(a.recent)%n != 0 || len(a.recent) < 2*n || len(a.recent) > youngFor*n {
		return alarm, in
	}
	defer a.learnUpTo(a.learnt)
	a.learnUpTo(n)
	points := a.recent[len(a.recent)-max(n, len(a.recent)/3):]
	a.tally(points)
	for _, k := range []kind{calls, functions} {
		var evidence, samples float64
		for i := range points {
			if features := points[i].features(k, true); len(features) > 0 {
				evidence, samples = evidence+a.latest.odds(a.phase.resolve().model, features, 1)-points[i].allowance(k), samples+1
			}
		}
		if evidence >= max(threshold, unlikeYoung*samples) {
			return cusum{evidence, len(points)}, k
		}
	}
	return alarm, in
}

// findChange begins the next visit if the evidence for it is enough, and it has lasted long enough.
func (a *Auto) findChange(alarm cusum, in kind) *Change {
	if alarm.evidence < threshold/3 {
		return nil
	}
	first := max(len(a.recent)-alarm.points, a.firstAfter(a.since+a.minPhase))
	if first == len(a.recent) {
		return nil
	}
	if a.now >= a.suspected {
		a.suspectedSince = a.recent[first].time
	}
	if a.suspected = a.now + a.minPhase/2; alarm.evidence < threshold || a.now < a.decidableAt {
		return nil
	}
	points := a.locate(first, in)
	if len(points) > 0 {
		a.suspectedSince = points[0].time
	}
	a.decidableAt = max(a.suspectedSince+a.minPhase, a.now+(a.now-a.suspectedSince)/8)
	if !a.isEnough(points, in) {
		return nil
	}
	a.learnUpTo(len(a.recent) - len(points))
	if a.tally(points); !a.persists(points, in) {
		return nil
	}
	return a.beginIfKnown(points)
}

// learnUpTo makes the present phase count the recent points before an index, and none of the rest.
func (a *Auto) learnUpTo(end int) {
	if present := a.phase.resolve(); end >= a.learnt {
		present.learn(a.recent[a.learnt:end])
	} else {
		present.unlearn(a.recent[end:a.learnt])
	}
	a.learnt = end
}

// firstAfter returns the index of the first recent point from a time on.
func (a *Auto) firstAfter(at time.Duration) int {
	return sort.Search(len(a.recent), func(i int) bool { return a.recent[i].time >= at })
}

// isEnough reports whether the latest points have lasted a shortest phase, and enough of them are of a kind.
func (a *Auto) isEnough(points []point, in kind) bool {
	count := 0
	for i := range points {
		count += min(1, len(points[i].features(in, true)))
	}
	if count < fewestSamples {
		return false
	}
	// A short burst with a few strays round it has not lasted long.
	middleHalf := points[len(points)*3/4].time - points[len(points)/4].time
	return min(a.now-points[0].time, 4*middleHalf) >= a.minPhase
}

func (a *Auto) tally(points []point) {
	clear(a.latest)
	a.latest.add(points, 1)
}

// locate returns the latest points from where the behaviour of those from an index on most likely began. A window
// must fill before it gives evidence, so that may be earlier.
func (a *Auto) locate(suspect int, in kind) (found []point) {
	present := a.phase.resolve()
	earliest := max(a.firstAfter(a.since+a.minPhase), min(a.firstPoints, suspect), min(a.firstAfter(a.recent[suspect].time-a.minPhase), 3*suspect-2*len(a.recent)))
	a.tally(a.recent[suspect:])
	a.learnUpTo(earliest)
	sum, best := 0.0, 0.0
	for i := len(a.recent) - 1; i >= earliest; i-- {
		var self float32
		if i >= suspect {
			self = 1
		}
		if features := a.recent[i].features(in, true); len(features) > 0 {
			if sum += a.latest.odds(present.model, features, self) - a.recent[i].allowance(in); sum > best {
				found, best = a.recent[i:], sum
			}
		}
	}
	return found
}

// persists reports whether the latest points differ from the present phase in every quarter of their time. A burst or
// two, such as garbage collections, fails that however much they differ.
func (a *Auto) persists(points []point, in kind) bool {
	var quarters [4]float64
	present, length := a.phase.resolve(), a.now-points[0].time+1
	for i := range points {
		p := &points[i]
		quarters[(p.time-points[0].time)*4/length] += a.latest.odds(present.model, p.features(in, true), 1)
	}
	return slices.Min(quarters[:]) > 0
}
