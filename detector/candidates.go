package detector

import (
	"cmp"
	"slices"
)

// A candidate is a known phase that runs much the same functions as the present one. Such a change is too
// subtle for a window to show soon, but knowing both sides makes each sample count for more.
type candidate struct {
	phase  *phase
	apart  float64
	odds   float64 // the best sum of log odds over any run of the latest points
	points int     // the length of that run
}

const (
	maxCandidates     = 3
	nearestCandidate  = 0.04 // in effect
	furthestCandidate = 0.8
	candidateOdds     = 8
	// The best run tends to reach back before the change, so it must be longer than a shortest phase.
	candidateLength = 1.25

	reconsiderAt = 3 * blocksPerMinPhase // and again at twice that
)

func (l *Library) candidatesOf(p *phase, s *signature) []candidate {
	var candidates []candidate
	for _, other := range l.phases {
		c := contrast{x: &other.signature, y: s}
		if d := c.places(byFunction, c.x.functions[:], c.y.functions[:]); other != p && !other.rebuilt && d.effect < furthestCandidate && d.atLeast(1) > nearestCandidate {
			candidates = append(candidates, candidate{phase: other, apart: d.effect})
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.apart, b.apart) })
	return candidates[:min(len(candidates), maxCandidates)]
}

// findCandidate begins a visit to a candidate, if the latest points have come to favour one decisively.
func (a *Auto) findCandidate() *Change {
	v, all, in := a.visit, a.recent.closed(), difference{view: byFunction}
	var best *candidate
	for i := range v.candidates {
		r := &v.candidates[i]
		c, block := contrast{x: &r.phase.signature, y: &v.signature}, a.recent.last(1)
		for j := range block {
			if r.odds, r.points = r.odds+c.odds(&block[j], in, 0), r.points+1; r.odds <= 0 {
				r.odds, r.points = 0, 0
			}
		}
		if best == nil || r.odds > best.odds {
			best = r
		}
	}
	if best == nil || best.odds < candidateOdds/2 {
		return nil
	}
	points := all[max(a.earliestChange(), len(all)-best.points):]
	if len(points) == 0 {
		return nil
	}
	a.suspect(points)
	length := a.length(points)
	if best.odds < candidateOdds || length < candidateLength || !persists(points, contrast{x: &best.phase.signature, y: &v.signature}, in, 0) {
		return nil
	}
	a.tally(points)
	match := a.known.nearest(&a.window, v.phase, best.apart)
	if match.phase != best.phase || !match.clear && length < maxWait(best.apart) {
		return nil
	}
	return a.begin(len(points), match)
}

// reconsider checks a returning phase again when there are many more samples than it was named on.
// If they show it to be another, the visit begins anew under the right id.
func (a *Auto) reconsider() *Change {
	v := a.visit
	if v.blocks != reconsiderAt && v.blocks != 2*reconsiderAt {
		return nil
	}
	points := a.recent.closed()
	a.tally(points)
	v.candidates = a.known.candidatesOf(v.phase, &v.signature)
	if v.phase.signature.samples < wellKnown {
		return nil
	}
	const mistaken = 0.05
	c := contrast{x: &a.window, y: &v.phase.signature}
	d := c.difference(sure)
	if d.atLeast(suspicious) < mistaken+v.phase.variance.margin(usualReach/blocksPerMinPhase) || !persists(points, c, d, 1) {
		return nil
	}
	return a.begin(len(points), a.known.nearest(&a.window, v.phase, d.effect))
}
