package detector

import "math"

// A signature tallies the features of some samples.
type signature struct {
	samples   float32
	functions [functionBuckets]float32
	lines     [lineBuckets]float32
	reached   [siteBuckets]float32 // samples that passed the site
	taken     [siteBuckets]float32
}

// add counts points in, or with a weight of -1 out again.
func (s *signature) add(points []point, weight float32) {
	s.samples += weight * float32(len(points))
	for i := range points {
		p := &points[i]
		s.functions[p.function.bucket%functionBuckets] += weight
		s.lines[p.line%lineBuckets] += weight
		for _, o := range p.sites[:p.count] {
			s.reached[o.site%siteBuckets] += weight
			s.taken[o.site%siteBuckets] += weight * o.share()
		}
	}
}

// blend adds another signature, scaled.
func (s *signature) blend(other *signature, weight float32) {
	s.samples += weight * other.samples
	for i, column := range s.columns() {
		for j, count := range other.columns()[i] {
			column[j] += weight * count
		}
	}
}

func (s *signature) columns() [4][]float32 {
	return [4][]float32{s.functions[:], s.lines[:], s.reached[:], s.taken[:]}
}

// A view is one way of telling two signatures apart.
type view int

const (
	byFunction  view = iota // few features, so it needs few samples
	byLine                  // sees inside a large function, such as an interpreter's loop
	byDirection             // sees the same code go another way
	views
)

// A difference is how far apart two signatures are in one view.
type difference struct {
	view   view
	effect float64 // 0 for alike and 1 for disjoint, whatever the number of samples
	noise  float64 // the standard deviation of the effect, if they are alike
}

// atLeast returns the effect less so many deviations.
func (d difference) atLeast(deviations float64) float64 { return d.effect - deviations*d.noise }

// compare returns the difference in the view that is surest of one, by so many deviations.
func compare(x, y *signature, deviations float64) difference {
	all := [views]difference{
		comparePlaces(byFunction, x.functions[:], y.functions[:], x.samples, y.samples),
		comparePlaces(byLine, x.lines[:], y.lines[:], x.samples, y.samples),
		compareDirections(x, y),
	}
	best := all[0]
	for _, d := range all[1:] {
		if d.atLeast(deviations) > best.atLeast(deviations) {
			best = d
		}
	}
	return best
}

// comparePlaces is a chi-square distance between counts x of n samples and y of m. It leaves out
// each sample's match with itself, which is what would make few samples look different from many.
func comparePlaces(v view, x, y []float32, n, m float32) difference {
	if n < 2 || m < 2 {
		return difference{view: v, noise: 1}
	}
	var (
		perX, perY     = 1 / n, 1 / m
		pairsX, pairsY = 1 / (n * (n - 1)), 1 / (m * (m - 1))
		floor          = max(perX, perY)
		within, across float32
		spread         float32
	)
	for i, a := range x {
		b := y[i]
		if a+b < 0.01 {
			continue
		}
		p, q := a*perX, b*perY
		weight := 1 / (p + q + floor)
		within += weight * (a*max(a-1, 0)*pairsX + b*max(b-1, 0)*pairsY)
		across += weight * 2 * p * q
		pooled := weight * (a + b)
		spread += pooled * pooled
	}
	if within == 0 {
		return difference{view: v, noise: 1}
	}
	noise := math.Sqrt(2*float64(spread)) * float64(perX*perY)
	return difference{v, float64(1 - across/within), noise / float64(within)}
}

// compareDirections is the mean squared difference in how often a branch is taken, less what chance
// explains. It looks only at branches that both signatures have, so it does not matter how far
// look-ahead got or how many samples had directions.
func compareDirections(x, y *signature) difference {
	const (
		gain        = 2.5 // two branches in five reversed are as good as other code
		correlation = 4   // the branches of one sample are not independent
	)
	var total, sum, spread float32
	for i, n := range x.reached {
		m := y.reached[i]
		if n < 0.5 || m < 0.5 {
			continue
		}
		apart, pooled := x.taken[i]/n-y.taken[i]/m, (x.taken[i]+y.taken[i])/(n+m)
		weight := n * m / (n + m)
		chance := pooled * (1 - pooled) * (n + m) / max(n+m-1, 1)
		total += weight
		sum += weight*apart*apart - chance
		spread += chance * chance
	}
	if total == 0 {
		return difference{view: byDirection, noise: 1}
	}
	noise := math.Sqrt(2*correlation*float64(spread)+1) / float64(total)
	return difference{byDirection, min(1, gain*float64(sum/total)), gain * noise}
}

// odds returns the log of how much likelier a point is under x than under y, in one view. If x
// counts the point itself, that is left out.
func odds(p *point, v view, x, y *signature, counted bool) float64 {
	var self float32
	if counted {
		self = 1
	}
	ratio := func(a, b float32) float64 {
		floor := 0.5 / min(x.samples, y.samples)
		return math.Log(float64((max(a-self, 0)/(x.samples-self) + floor) / (max(b, 0)/y.samples + floor)))
	}
	switch v {
	case byFunction:
		return ratio(x.functions[p.function.bucket], y.functions[p.function.bucket])
	case byLine:
		return ratio(x.lines[p.line], y.lines[p.line])
	}
	var sum float32
	for _, o := range p.sites[:p.count] {
		n, m := x.reached[o.site]-self, y.reached[o.site]
		if n >= 1 && m >= 1 {
			a, b := o.share()-(x.taken[o.site]-self*o.share())/n, o.share()-y.taken[o.site]/m
			sum += b*b - a*a
		}
	}
	return float64(sum)
}
