package detector

import (
	"cmp"
	"math"
	"slices"
	"strings"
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
	labelDoubt = 1.5
)

// heat counts samples by function. Those too cold to keep are counted under the empty name.
type heat map[name]float64

func heatOf(points []point) heat {
	h := heat{}
	h.add(points)
	return h
}

func (h heat) add(points []point) {
	for i := range points {
		h[points[i].function.name]++
	}
	h.trim(8 * keptHot)
}

func (h heat) merge(other heat) {
	for n, count := range other {
		h[n] += count
	}
	h.trim(keptHot + 1)
}

func (h heat) trim(limit int) {
	if len(h) <= limit {
		return
	}
	for _, cold := range h.shares()[keptHot:] {
		n := name{cold.Function, cold.Object}
		h[name{}] += h[n]
		delete(h, n)
	}
}

// shares returns the functions, hottest first.
func (h heat) shares() []Share {
	total := 0.0
	for _, count := range h {
		total += count
	}
	shares := make([]Share, 0, len(h))
	for n, count := range h {
		if n != (name{}) {
			shares = append(shares, Share{n.Function, n.Object, count / total})
		}
	}
	slices.SortFunc(shares, func(a, b Share) int {
		return cmp.Or(cmp.Compare(b.Share, a.Share), name{a.Function, a.Object}.compare(name{b.Function, b.Object}))
	})
	return shares
}

func (h heat) top() []Share {
	shares := h.shares()
	return shares[:min(len(shares), topFunctions)]
}

// label returns the function whose share most surely exceeds its share in any known phase, or the
// hottest if none does. A name tells the reader more than an address, and a label that is not yet
// taken more than one that is.
func (h heat) label(known []*phase) string {
	label, best := "", 0.0
	for _, s := range h.shares() {
		n, elsewhere, taken := name{s.Function, s.Object}, 0.0, false
		bucket := n.bucket()
		for _, p := range known {
			elsewhere = max(elsewhere, float64(p.signature.functions[bucket]/max(1, p.signature.samples)))
			taken = taken || p.label == s.Function
		}
		lead := s.Share - elsewhere - labelDoubt*s.Share/math.Sqrt(h[n])
		if nameless := strings.HasPrefix(s.Function, s.Object+"+0x"); taken || nameless && len(known) > 0 {
			lead /= 2
		}
		if label == "" || lead > best {
			label, best = s.Function, max(0, lead)
		}
	}
	return label
}
