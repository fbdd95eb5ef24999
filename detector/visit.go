package detector

import "time"

// A visit is one stay in a phase.
type visit struct {
	phase      *phase
	since      time.Duration
	signature  signature // of the visit, the recent points included; the distant past fades
	counted    signature // the part of that which the phase has too
	hot        counts    // of the points that are no longer recent
	blocks     int
	reach      int // the longest window, in blocks
	candidates []candidate
	unproven   []excesses // seen at each recent block, and not yet known to be harmless
}

const (
	// memory is roughly how many samples a visit's signature holds. It forgets the rest, and so follows
	// slow drift.
	memory = 4000
	// A visit starts with the weight of this many samples from earlier ones.
	priorSamples = 300
)

func newVisit(p *phase, since time.Duration, first *signature) *visit {
	v := &visit{phase: p, since: since, signature: *first, hot: counts{}, reach: usualReach}
	v.counted.blend(&p.signature, min(1, priorSamples/max(1, p.signature.samples)))
	v.signature.blend(&v.counted, 1)
	return v
}

// addTo adds to a phase what it does not have of the visit.
func (v *visit) addTo(p *phase) {
	// A phase that was saved without stacks has yet to learn them.
	if p.signature.samples < settled || p.signature.stacks < wellKnown && v.signature.stacks > 0 {
		p.signature.blend(&v.signature, 1)
		p.signature.blend(&v.counted, -1)
		p.hot.merge(v.hot)
	}
}

// take counts the block that has just closed, and lets the oldest go.
func (v *visit) take(r *recent) {
	v.signature.add(r.last(1), 1)
	v.blocks++
	if len(r.starts) < v.reach+v.reach/2 {
		return
	}
	v.retire(r, r.open-len(r.last(v.reach+blocksPerMinPhase)))
	if v.signature.samples > memory+float32(r.open) {
		v.signature.add(r.closed(), -1)
		v.counted.blend(&v.counted, -0.25)
		v.signature.blend(&v.signature, -0.25)
		v.signature.add(r.closed(), 1)
	}
}

// retire drops the oldest recent points, which have proved to be part of the phase.
func (v *visit) retire(r *recent, points int) {
	v.hot.add(r.points[:points])
	v.phase.resolve().stacks.add(r.points[:points])
	r.drop(points)
	harmless := max(0, len(v.unproven)-len(r.starts))
	for _, seen := range v.unproven[:harmless] {
		v.phase.variance.learn(seen)
	}
	v.unproven = append(v.unproven[:0], v.unproven[harmless:]...)
}
