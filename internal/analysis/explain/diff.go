package explain

import (
	"cmp"
	"io"
	"math"
	"slices"

	"phased/internal/analysis/diff"
	"phased/internal/analysis/digest"
)

// A Diff says how phase B differs from phase A.
type Diff struct {
	A       int     `json:"a"`
	B       int     `json:"b"`
	Rose    []Shift `json:"rose"`
	Fell    []Shift `json:"fell"`
	Flipped []Flip  `json:"flipped"`
}

// A StackDiff adds the frames at any depth and the waits to a Diff.
type StackDiff struct {
	Diff
	diff.Causes
}

// A Shift is a function's share of each phase's time.
type Shift struct {
	Function string  `json:"function"`
	Object   string  `json:"object"`
	A        float64 `json:"a"`
	B        float64 `json:"b"`
}

// A Flip is a branch that mostly goes one way in A and the other in B, with how often it is taken in each.
type Flip struct {
	Site
	A float64 `json:"a"`
	B float64 `json:"b"`
}

const (
	shownInDiff = 10
	leastShift  = 0.01
	// A flip needs this many sightings in each phase and this change of bias, to rule out chance.
	leastSeen = 20
	leastFlip = 0.3
)

// Diff compares two phases.
func (x Explainer) Diff(a, b int) *StackDiff {
	inA, inB := x.Tally(a).Shares(), x.Tally(b).Shares()
	risen := func(from, to map[int]float64) []Shift {
		gains, shifts := map[int]float64{}, []Shift{}
		for function, share := range to {
			if share-from[function] >= leastShift {
				gains[function] = share - from[function]
			}
		}
		for _, i := range digest.Largest(gains, shownInDiff) {
			shifts = append(shifts, Shift{x.Functions[i].Function, x.Functions[i].Object, round(inA[i]), round(inB[i])})
		}
		return shifts
	}
	d := Diff{A: a, B: b, Rose: risen(inA, inB), Fell: risen(inB, inA), Flipped: []Flip{}}

	after, weights, biases := x.Branches(b), map[digest.Place]int64{}, map[digest.Place][2]float64{}
	for _, was := range x.Branches(a) {
		i, found := slices.BinarySearchFunc(after, was.At, func(b digest.Branch, at digest.Place) int { return cmp.Compare(b.At, at) })
		if !found {
			continue
		}
		is := after[i]
		seen := min(was.Total(), is.Total())
		if seen >= leastSeen && (was.Bias() > 0.5) != (is.Bias() > 0.5) && math.Abs(was.Bias()-is.Bias()) >= leastFlip {
			weights[was.At], biases[was.At] = seen, [2]float64{was.Bias(), is.Bias()}
		}
	}
	for _, place := range digest.Largest(weights, 2*shownInDiff) {
		d.Flipped = append(d.Flipped, Flip{x.site(place), round(biases[place][0]), round(biases[place][1])})
	}
	causes := diff.Phases(x.Digest, a, b)
	if !x.HasStacks {
		causes.Frames = []diff.Frame{} // they would only repeat the functions
	}
	return &StackDiff{d, causes}
}

// Print writes the difference for a terminal.
func (d *StackDiff) Print(w io.Writer) error {
	var p page
	if len(d.Frames) > 0 {
		p.line(0, "")
		p.line(0, "Frames at any depth, by their share of the stacks")
	}
	for _, f := range d.Frames {
		p.line(1, "%5s -> %5s  %v", percent(f.A), percent(f.B), f)
	}
	if len(d.Waits) > 0 {
		p.line(0, "")
		p.line(0, "Waits, by the mean number of threads")
	}
	for _, wait := range d.Waits {
		p.line(1, "%5.2f -> %5.2f  %v", wait.A, wait.B, wait)
	}
	if err := d.Diff.Print(w); err != nil {
		return err
	}
	return p.print(w)
}
