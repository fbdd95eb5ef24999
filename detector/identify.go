package detector

import "math"

// A misfit is the evidence of each kind that some points are not of a phase, and how many points gave it.
type misfit struct {
	evidence, allowed [kinds]float64
	points            [kinds]int
	// tooFew says that the phase has no stacks, as one from the first release, and few points have anything else.
	tooFew bool
}

// misfit sets points against a phase, by a model that counts them.
func (l *Library) misfit(points []point, own model, p *phase) (m misfit) {
	hasCalls := p.model.at(l.index.of(stackBucket)) > 0
	for i := range points {
		for k := range kinds {
			if features := points[i].features(k, hasCalls); len(features) > 0 && (k == directions || p.model.at(features[0].context) >= 1) {
				m.evidence[k] += own.odds(p.model, features, 1)
				m.allowed[k] += points[i].allowance(k)
				m.points[k]++
			}
		}
	}
	m.tooFew = m.points[calls]+m.points[waits] == 0 && m.points[functions] < min(fewestSamples, len(points))
	return m
}

// excess returns the most evidence of any kind, beyond its allowance.
func (m misfit) excess() float64 {
	if m.tooFew {
		return math.Inf(1) // the two have too little to be compared by
	}
	most := math.Inf(-1)
	for k, evidence := range m.evidence {
		if m.points[k] > 0 {
			most = max(most, evidence-m.allowed[k])
		}
	}
	return most
}

func (m misfit) total() (sum float64) {
	for _, evidence := range m.evidence {
		sum += evidence
	}
	return sum
}

// A match is the known phase that some points belong to, or nil for a new one.
type match struct {
	phase      *phase
	similarity float64 // to the known phase that fits best
}

// identify finds the phase of the latest points, which have left another or none. It also reports whether more
// points would be unlikely to change the answer.
func (a *Auto) identify(points []point, left *phase) (found match, sure bool) {
	best, second, nearest := math.Inf(1), math.Inf(1), math.Inf(1)
	if left != nil {
		fromLeft := a.known.misfit(points, a.latest, left)
		second, nearest = fromLeft.total(), fromLeft.excess()
	}
	excess, margin := math.Inf(1), second
	for _, p := range a.known.phases {
		if p == left {
			continue
		}
		m := a.known.misfit(points, a.latest, p)
		over := m.excess()
		excess, nearest = min(excess, over), min(nearest, over)
		if m.tooFew && m.points[functions] > 0 {
			excess = 0 // more points may yet show that it is this one
		}
		if total := m.total(); over < threshold/4 && total < margin {
			if second = min(second, max(best, total)); total < best {
				best, found.phase = total, p
			}
		}
	}
	found.similarity = math.Exp(-max(0, nearest) / float64(len(points)))
	if found.phase != nil {
		return found, second-best > threshold/2
	}
	return found, excess > threshold/2
}

// mergeDuplicate makes one of a phase and any other that explains its latest points as well. The older survives.
func (l *Library) mergeDuplicate(p *phase, points []point) (retired, survivor int) {
	const enough = maxRecent / 4
	points = points[max(0, len(points)-enough):]
	for _, other := range l.phases {
		if other == p || len(points) < enough || l.misfit(points, p.model, other).excess() > 0 {
			continue
		}
		if other.id < p.id {
			p, other = other, p
		}
		p.absorb(other)
		p.lastSeen = l.visits
		l.remove(other)
		return other.id, p.id
	}
	return 0, 0
}
