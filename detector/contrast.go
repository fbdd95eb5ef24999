package detector

import "math"

// A contrast sets the samples of signature x against those of y.
type contrast struct {
	x, y *signature
	// overlap is 1 if y counts x's samples too, so that they must be taken out of it, and otherwise 0.
	overlap float32
}

// sizes returns the numbers of samples that were taken in user space.
func (c contrast) sizes() (n, m float32) {
	n = c.x.samples - c.x.inKernel
	return n, c.y.samples - c.y.inKernel - c.overlap*n
}

// A view is one way of telling two signatures apart.
type view int

const (
	byFunction    view = iota // few features, so it needs few samples
	byNovelty                 // sees a little time spread thinly over functions that y hardly has
	byLine                    // sees inside a large function, such as an interpreter's loop
	byInstruction             // sees two loops in one line
	byDirection               // sees the same code go another way
	byFrame                   // sees another caller, or other work in the kernel
	views
)

// A difference is how far apart two signatures are in one view.
type difference struct {
	view         view
	novel, usual float32 // byNovelty: the shares of x and of y in y's rare functions
	frame        uint16  // byFrame: the bucket that differs most
	effect       float64 // 0 for alike and 1 for disjoint, whatever the number of samples
	noise        float64 // the standard deviation of the effect, if they are alike
}

// atLeast returns the effect less so many deviations.
func (d difference) atLeast(deviations float64) float64 { return d.effect - deviations*d.noise }

// difference returns the difference in the view that is surest of one, by so many deviations.
func (c contrast) difference(deviations float64) difference {
	all := [views]difference{
		c.functions(),
		c.novelty(),
		c.lines(),
		c.instructions(),
		c.directions(),
		c.frames(),
	}
	best := all[0]
	for _, d := range all[1:] {
		if d.atLeast(deviations) > best.atLeast(deviations) {
			best = d
		}
	}
	return best
}

// places is a chi-square distance between counts x of n samples and y of m. It leaves out
// each sample's match with itself, which is what would make few samples look different from many.
func (c contrast) places(v view, x, y []float32) difference {
	n, m := c.sizes()
	return c.placesAmong(v, x, y, n, m)
}

func (c contrast) placesAmong(v view, x, y []float32, n, m float32) difference {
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
		if a+y[i] < 0.01 {
			continue
		}
		b := y[i] - c.overlap*a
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
	return difference{view: v, effect: float64(1 - across/within), noise: noise / float64(within)}
}

// functions believes a shift of time between functions only as far as the branches bear it out. A
// stall can move samples from a caller to its callee, but the words after them lead to the same places.
func (c contrast) functions() difference {
	d := c.places(byFunction, c.x.functions[:], c.y.functions[:])
	if d.effect > d.noise {
		ahead := c.places(byFunction, c.x.ahead[:], c.y.ahead[:])
		d.effect = min(d.effect, max(d.noise, ahead.atLeast(-1)))
	}
	return d
}

// lines discounts the difference by lines. Where time falls within a function shifts with the state
// of the caches, the predictors and the core's other thread, though the program does the same.
func (c contrast) lines() difference {
	const lineSlack = 0.2
	d := c.places(byLine, c.x.lines[:], c.y.lines[:])
	d.effect = (d.effect - lineSlack) / (1 - lineSlack)
	return d
}

// instructions discounts its difference still more, since time shifts far more between the instructions
// of a loop than between lines. Only samples with hardly an instruction in common differ.
func (c contrast) instructions() difference {
	const slack = 0.7
	x, y := c.x.instructions[:], c.y.instructions[:]
	var n, m float32
	for i := range x {
		n, m = n+x[i], m+y[i]
	}
	d := c.placesAmong(byInstruction, x, y, n, m-c.overlap*n)
	d.effect = (d.effect - slack) / (1 - slack)
	return d
}

// isRare reports whether y has a function so seldom. Self is 1 to ask it for one of y's own samples.
func (c contrast) isRare(function int, self float32) bool {
	const rareShare = 0.001
	_, m := c.sizes()
	return c.y.functions[function]-c.overlap*c.x.functions[function]-self <= max(0.5, rareShare*m)
}

// novelty is how much more of x than of y itself lies in y's rare functions.
func (c contrast) novelty() difference {
	const gain = 0.75 // rare functions come in bursts
	n, m := c.sizes()
	if n < 2 || m < 2 {
		return difference{view: byNovelty, noise: 1}
	}
	var inX, inY float32
	for i, all := range c.y.functions {
		if a := c.x.functions[i]; a+all > 0.01 && c.isRare(i, 1) {
			inY += all - c.overlap*a
			if c.isRare(i, 0) {
				inX += a
			}
		}
	}
	d := difference{view: byNovelty, novel: (inX + 0.5) / (n + 1), usual: (max(inY, 0) + 0.5) / (m + 1)}
	pooled := (inX + max(inY, 0) + 1) / (n + m + 2)
	d.effect = gain * float64(inX/n-d.usual)
	// The second term stands in for the skew of small counts.
	d.noise = gain * (math.Sqrt(float64(pooled*(1-pooled)*(1/n+1/m))) + 0.5/float64(n))
	return d
}

// directions is the mean squared difference in how often a branch is taken, less what chance
// explains. It looks only at branches that both signatures have, so it does not matter how far
// look-ahead got or how many samples had directions.
func (c contrast) directions() difference {
	const (
		gain        = 2.5 // two branches in five reversed are as good as other code
		correlation = 4   // the branches of one sample are not independent
	)
	var total, sum, spread float32
	for i := range c.x.reached {
		if c.x.reached[i] < 0.5 {
			continue
		}
		n, inX, m, inY := c.site(uint16(i))
		if m < 0.5 {
			continue
		}
		apart, pooled := inX/n-inY/m, (inX+inY)/(n+m)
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
	return difference{view: byDirection, effect: min(1, gain*float64(sum/total)), noise: gain * noise}
}

// site returns how often a branch was reached and taken in x, and in y.
func (c contrast) site(i uint16) (n, inX, m, inY float32) {
	n, inX = c.x.reached[i], c.x.taken[i]
	return n, inX, c.y.reached[i] - c.overlap*n, c.y.taken[i] - c.overlap*inX
}

// frames is the difference in the one function whose share of the stacks, at any depth, differs most. That
// is the largest of many, so chance alone makes it a few times the reciprocal of the samples.
func (c contrast) frames() difference {
	n, m := c.x.stacks, c.y.stacks-c.overlap*c.x.stacks
	d := difference{view: byFrame, noise: 1}
	if n < 4 || m < 4 {
		return d
	}
	var most float32
	for i, all := range c.y.frames {
		if a := c.x.frames[i]; a+all > 0.5 {
			p, q := a/n, (all-c.overlap*a)/m
			if apart := (p - q) * (p - q) / max(0.01, min(p+q, 2-p-q)); apart > most {
				most, d.frame = apart, uint16(i)
			}
		}
	}
	chance := float64(1/n + 1/m)
	d.effect, d.noise = (float64(most)-3*chance-frameSlack)/(1-frameSlack), 2.5*chance
	return d
}

// frameSlack is discounted, since more or less load moves time between a server's work and its loop.
const frameSlack = 0.1
