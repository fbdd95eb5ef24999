package detector

import (
	"cmp"
	"math"
	"slices"
)

// A Share is the part of a phase's samples that fell in one function.
type Share struct {
	Function, Object string
	Share            float64
}

const (
	topFunctions = 5
	keptHot      = 64

	// A large program always has some function that a sample or two fell on by chance, so a label's
	// lead is cut by this many standard errors.
	labelErrors = 1.5
)

// counts holds the number of samples in each function. Functions too cold to keep share the empty name.
type counts map[name]float64

// entries counts the functions that entered the kernel, which stand in where no sample was in user space.
func (all Stacks) entries() counts {
	c := counts{}
	for _, s := range all {
		c[s.frames[max(0, slices.IndexFunc(s.frames, func(f *function) bool { return f.origin != inKernel }))].name]++
	}
	return c
}

func (c counts) add(points []point) {
	for i := range points {
		if f := points[i].function; f != nil {
			c[f.name]++
		}
	}
	c.trim(8 * keptHot)
}

func (c counts) merge(other counts) {
	for n, count := range other {
		c[n] += count
	}
	c.trim(keptHot + 1)
}

func (c counts) trim(limit int) {
	if len(c) <= limit {
		return
	}
	for _, cold := range c.shares()[keptHot:] {
		n := name{cold.Function, cold.Object}
		c[name{}] += c[n]
		delete(c, n)
	}
}

// shares returns the functions, hottest first.
func (c counts) shares() []Share {
	total := 0.0
	for _, count := range c {
		total += count
	}
	shares := make([]Share, 0, len(c))
	for n, count := range c {
		if n != (name{}) {
			shares = append(shares, Share{n.Function, n.Object, count / total})
		}
	}
	slices.SortFunc(shares, func(a, b Share) int {
		return cmp.Or(cmp.Compare(b.Share, a.Share), name{a.Function, a.Object}.compare(name{b.Function, b.Object}))
	})
	return shares
}

func (c counts) top() []Share {
	shares := c.shares()
	return shares[:min(len(shares), topFunctions)]
}

// labelByFunctions is for a profile that has no callers. It returns the function whose share most surely exceeds its share in any known phase, or the
// hottest if none does. A name tells the reader more than an address, and a label that is not yet
// taken more than one that is.
func (l *Library) labelByFunctions(own *phase, c counts) string {
	label, best := "", 0.0
	for _, s := range c.shares() {
		n, elsewhere, taken := name{s.Function, s.Object}, 0.0, false
		f := l.index.feature(functionTotal, functionBuckets+scatter(newFunction(n, 0).hash, 0)%smallRange)
		for _, p := range l.phases {
			if p != own {
				elsewhere, taken = max(elsewhere, float64(p.model.at(f.outcome)/max(1, p.model.at(f.context)))), taken || p.label == s.Function
			}
		}
		lead := s.Share - elsewhere - labelErrors*s.Share/math.Sqrt(c[n])
		if taken || n.isNameless() && len(l.phases) > 1 {
			lead /= 2
		}
		if label == "" || lead > best {
			label, best = s.Function, max(0, lead)
		}
	}
	return label
}
