// Package diff compares two profiles of one program, or two phases of one profile.
//
// It gives the functions of both sides common names (names.go), sums up each phase (part.go), puts the phases that do
// the same work into groups (match.go), tells each group's change from noise (noise.go), and finds the frames and
// waits that account for it (causes.go).
package diff

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"phased/internal/analysis/digest"
	"phased/word"
)

// A Profile is one side of a comparison. Its digest needs stacks and waits.
type Profile struct {
	File string
	*digest.Digest
}

// A Diff says how run B differs from run A. All times are in seconds.
type Diff struct {
	A      Run     `json:"a"`
	B      Run     `json:"b"`
	Change float64 `json:"change"`
	// Differs is false if every group is the same within noise.
	Differs bool `json:"differs"`
	// Drift is the factor by which the CPU time of the typical group changed, or 1 if too few groups have any.
	Drift  float64  `json:"drift"`
	Groups []Group  `json:"groups"` // those that differ first, and then by the size of the change
	Notes  []string `json:"notes"`  // what limits the comparison

	names *names
}

// A Run describes a profile.
type Run struct {
	File    string  `json:"file"`
	Target  string  `json:"target"`
	Seconds float64 `json:"seconds"`
}

// A Group is the phases of each run that do the same work. Every phase is in one group.
type Group struct {
	Label   string  `json:"label"`
	Verdict Verdict `json:"verdict"`
	A       Side    `json:"a"`
	B       Side    `json:"b"`
	Change  float64 `json:"change"`
	Noise   float64 `json:"noise"` // how far two runs of one build may differ in that direction
	Causes
}

// A Side is a group's phases in one run.
type Side struct {
	Phases  []int   `json:"phases"` // 0 stands for the time that is in no phase
	Visits  int     `json:"visits"`
	Seconds float64 `json:"seconds"`
	CPU     float64 `json:"cpu"`
	Queued  float64 `json:"queued"` // the part of Seconds that was lost in waiting for a CPU
}

// A Verdict says what became of a group.
type Verdict string

// These are the verdicts.
const (
	Same    Verdict = "same" // within noise
	Grew    Verdict = "grew"
	Shrank  Verdict = "shrank"
	Came    Verdict = "came"
	Went    Verdict = "went"
	Changed Verdict = "changed" // it runs other code or uses more or less CPU time, but its length does not show it
)

// Causes are the frames and waits that account for a difference, the largest first.
type Causes struct {
	Frames []Frame `json:"frames"`
	Waits  []Wait  `json:"waits"`
}

// A Frame is a function at any depth, with the CPU time of the stacks that pass through it. A stack counts for one
// frame of a list at most, so their times can be added.
type Frame struct {
	Function string   `json:"function"`
	Object   string   `json:"object"`
	Callers  []string `json:"callers"` // the nearest few on its commonest path, outermost first
	A        float64  `json:"a"`
	B        float64  `json:"b"`
}

// A Wait is a place where threads wait, with the sum of their times there.
type Wait struct {
	Kind     string  `json:"kind"`
	Function string  `json:"function"`
	A        float64 `json:"a"`
	B        float64 `json:"b"`
}

// Profiles compares two runs. It fails if they are of unrelated programs.
func Profiles(a, b Profile) (*Diff, error) {
	n := newNames(a.Digest, b.Digest)
	phases := [2][]*part{n.parts(0), n.parts(1)}
	whole := pair{sum(phases[0]), sum(phases[1])}
	if !n.related(whole) {
		return nil, fmt.Errorf("%s and %s are of unrelated programs: the first runs %s, the second %s, and neither runs the other's functions: give two runs of one program, built with its symbols",
			a.File, b.File, n.describe(0, whole[0]), n.describe(1, whole[1]))
	}
	groups := n.match(phases)
	d := &Diff{A: a.run(), B: b.run(), Drift: round(drift(groups)), Notes: n.notes(whole, [2]string{a.File, b.File}), names: n}
	d.Change = round(d.B.Seconds - d.A.Seconds)
	for _, g := range groups {
		result := n.judge(g, groups)
		d.Groups, d.Differs = append(d.Groups, result), d.Differs || result.Verdict != Same
	}
	slices.SortStableFunc(d.Groups, func(x, y Group) int {
		if (x.Verdict == Same) == (y.Verdict == Same) {
			return cmp.Compare(math.Abs(y.Change), math.Abs(x.Change))
		} else if x.Verdict == Same {
			return 1
		}
		return -1
	})
	return d, nil
}

// CommonName returns a function of either run as it is known in both.
func (d *Diff) CommonName(m word.Method) word.Method { return d.names.functions[d.names.number(m)] }

func (p Profile) run() Run {
	return Run{p.File, p.Timeline.Attach.Target, round(p.Timeline.Length.Seconds())}
}

// Phases compares two phases of one profile. Their lengths say nothing, so a frame has its share of each phase's CPU
// time, and a wait has the mean number of threads there.
func Phases(d *digest.Digest, a, b int) Causes {
	n := newNames(d, d)
	p := pair{n.part(0, a).perSecond(), n.part(1, b).perSecond()}
	const leastShare, leastThreads = 0.01, 0.05
	return Causes{n.frames(p, 1, leastShare, mostInPhases), p.waits(leastThreads, mostInPhases, nil)}
}

func round(x float64) float64 { return math.Round(x*1e4)/1e4 + 0 } // adding 0 turns -0 into 0
