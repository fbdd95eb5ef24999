package detector

import (
	"math"
	"slices"
)

// odds returns the log of how much likelier a point is under x than under y, in a difference's view. Self is 1
// if x counts the point itself, and otherwise 0. A point must not vouch for the side that counts it.
func (c contrast) odds(p *point, d difference, self float32) float64 {
	if d.view == byFrame {
		return c.frameOdds(p, d.frame, self)
	}
	if n, m := c.sizes(); p.function == nil || n < 2 || m < 2 {
		return 0
	}
	ratio := func(a, b float32) float64 {
		n, m := c.sizes()
		floor := 0.5 / min(n, m)
		return math.Log(float64((max(a-self, 0)/(n-self) + floor) / (max(b-c.overlap*(a+1-self), 0)/m + floor)))
	}
	switch d.view {
	case byFunction:
		return ratio(c.x.functions[p.function.bucket], c.y.functions[p.function.bucket])
	case byNovelty:
		if c.isRare(int(p.function.bucket), 0) {
			return math.Log(float64(d.novel / d.usual))
		}
		return math.Log(float64((1 - d.novel) / (1 - d.usual)))
	case byLine:
		return ratio(c.x.lines[p.line], c.y.lines[p.line])
	case byInstruction:
		return ratio(c.x.instructions[p.inLine], c.y.instructions[p.inLine])
	}
	var sum float32
	for _, o := range p.sites[:p.count] {
		if n, inX, m, inY := c.site(o.site); n-self >= 1 && m >= 1 {
			a, b := o.share()-(inX-self*o.share())/(n-self), o.share()-inY/m
			sum += b*b - a*a
		}
	}
	return float64(sum)
}

func (c contrast) frameOdds(p *point, frame uint16, self float32) float64 {
	n, m := c.x.stacks, c.y.stacks-c.overlap*c.x.stacks
	if !p.whole || n < 2 || m < 2 {
		return 0
	}
	inX, inY := c.x.frames[frame], c.y.frames[frame]-c.overlap*c.x.frames[frame]
	if _, has := slices.BinarySearch(p.stack.buckets, frame); !has {
		inX, inY = n-inX, m-inY
	}
	floor := 0.5 / min(n, m)
	return math.Log(float64((max(inX-self, 0)/(n-self) + floor) / (max(inY, 0)/m + floor)))
}
