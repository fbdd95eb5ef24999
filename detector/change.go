package detector

import (
	"math"
	"sort"
)

const (
	fewestToDecide = 24 // samples

	// How many deviations an effect must clear its threshold by, to be looked into and to be a new phase.
	suspicious = 2
	sure       = 3

	// The log odds that settle a return to a known phase.
	decisive = 6
)

// findFirst begins a visit where there is none, once there is enough to know it by.
func (a *Auto) findFirst() *Change {
	points := a.recent.closed()
	if a.length(points) < 1 {
		return nil
	}
	a.tally(points)
	return a.begin(len(points), a.known.nearest(&a.window, nil, 1))
}

// length returns how long the latest points have lasted, in shortest phases. Too few samples count
// as too short a time, and so does a short burst with a few strays round it.
func (a *Auto) length(points []point) float64 {
	middleHalf := points[len(points)*3/4].time - points[len(points)/4].time
	return min(float64(min(a.now-points[0].time, 4*middleHalf))/float64(a.minPhase), float64(len(points))/fewestToDecide)
}

// maxWait is how long to wait, in shortest phases, for samples to settle which phase
// has begun. A subtle change needs more of them.
func maxWait(effect float64) float64 { return 1 / math.Sqrt(effect) }

// findChange begins the next visit if the latest points differ from this one, and have for long enough.
func (a *Auto) findChange() *Change {
	suspect, in := a.scan()
	if suspect == nil {
		return nil
	}
	a.suspect(suspect)
	points := a.locate(suspect, in)
	if len(points) > len(suspect)*5/4 { // more of the new behaviour gives a better idea of it
		points = a.locate(points, in)
	}
	if points == nil {
		return nil
	}
	a.suspect(points)
	length, variance := a.length(points), &a.visit.phase.variance
	if a.decidableAt = points[0].time + a.minPhase; length < 1 {
		return nil
	}
	c := a.against(points)
	d := c.difference(sure)
	if d.effect < variance.threshold(length, a.marginScale*toKnown) || !persists(points, c, d, 1) {
		return nil
	}
	match := a.known.nearest(&a.window, a.visit.phase, d.effect)
	switch {
	case match.phase != nil && a.favour(points, d, match.phase) < decisive,
		match.phase == nil && d.atLeast(sure) < variance.threshold(length, a.marginScale*toNew),
		match.uncertain && length < maxWait(d.effect):
		return nil
	}
	match.effect = min(match.effect, d.effect)
	return a.begin(len(points), match)
}

func (a *Auto) suspect(points []point) {
	a.suspected, a.suspectedSince = a.now+a.minPhase/2, points[0].time
}

// earliestChange returns the index of the first recent point that leaves the visit long enough to be one.
func (a *Auto) earliestChange() int {
	all := a.recent.closed()
	return sort.Search(len(all), func(i int) bool { return all[i].time >= a.visit.since+a.minPhase })
}

func (a *Auto) tally(points []point) {
	a.window = signature{}
	a.window.add(points, 1)
}

// against sets the latest points against the rest of the visit. It holds until the next tally.
func (a *Auto) against(latest []point) contrast {
	a.tally(latest)
	return contrast{x: &a.window, y: &a.visit.signature, overlap: 1}
}

// locate returns the latest points from where the behaviour in the suspect window most likely began.
func (a *Auto) locate(suspect []point, in difference) (found []point) {
	c, all := a.against(suspect), a.recent.closed()
	sum, best, self := 0.0, 0.0, float32(1)
	for i, first := len(all)-1, max(a.earliestChange(), fewestToDecide/2, len(all)-3*len(suspect)); i >= first; i-- {
		if i < len(all)-len(suspect) {
			self = 0
		}
		if sum += c.odds(&all[i], in, self); sum > best {
			found, best = all[i:], sum
		}
	}
	return found
}

// persists reports whether every quarter of the points has its part in their difference. A burst or
// two, such as garbage collections, fails that however much they differ.
func persists(points []point, c contrast, in difference, self float32) bool {
	const leastPart = 0.05
	var quarters [4]float64
	total := 0.0
	for i := range points {
		odds := c.odds(&points[i], in, self)
		quarters[i*len(quarters)/len(points)] += odds
		total += odds
	}
	return min(quarters[0], quarters[1], quarters[2], quarters[3]) > leastPart*total
}

// favour returns the log of how much likelier the points are in another phase than in the present one.
func (a *Auto) favour(points []point, in difference, other *phase) (sum float64) {
	if in.view == byNovelty {
		in.view = byFunction
	}
	before := a.visit.signature
	before.add(points, -1)
	for i := range points {
		sum += contrast{x: &other.signature, y: &before}.odds(&points[i], in, 0)
	}
	return sum
}
