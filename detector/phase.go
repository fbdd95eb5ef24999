package detector

import "math"

// A phase is a behaviour that has been seen. Every instance that is in it adds to its model at once.
type phase struct {
	id       int
	seen     int
	lastSeen int // in visits of any phase
	mergedTo *phase

	model    model
	samples  float64 // in the model
	halvings uint16

	description
}

// resolve returns the phase that p has become, should it have been merged.
func (p *phase) resolve() *phase {
	for p != nil && p.mergedTo != nil {
		p = p.mergedTo
	}
	return p
}

func (p *phase) learn(points []point) {
	if p.samples >= float64(memory) {
		for i := range p.model {
			p.model[i] /= 2
		}
		p.samples, p.halvings = p.samples/2, p.halvings+1
	}
	for i := range points {
		points[i].halvings = p.halvings
	}
	p.model.add(points, 1)
	p.samples += float64(len(points))
}

// unlearn takes out points that may be of another phase.
func (p *phase) unlearn(points []point) {
	for i := range points {
		weight := math.Ldexp(1, -int(p.halvings-points[i].halvings))
		p.model.add(points[i:i+1], -float32(weight))
		p.samples = max(0, p.samples-weight)
	}
}

func (p *phase) absorb(other *phase) {
	for i, count := range other.model {
		p.model.count(uint16(i), count)
	}
	p.hot.merge(other.hot)
	p.samples, p.seen, other.mergedTo = p.samples+other.samples, p.seen+other.seen, p
}
