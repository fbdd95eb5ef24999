// Package explain says what each phase of a profile is.
package explain

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"phased/event"
	"phased/internal/analysis/digest"
	"phased/internal/analysis/executable"
	"phased/internal/analysis/trees"
	"phased/word"
)

// An Explanation describes an instance's phases, the longest first.
type Explanation struct {
	Target      string       `json:"target"`
	Source      string       `json:"source"`
	Seconds     float64      `json:"seconds"`
	Phases      []Phase      `json:"phases"`
	IdleWaits   []event.Wait `json:"idle_waits,omitempty"` // in the time that is in no phase
	Blacklisted []Site       `json:"blacklisted"`

	timeline *digest.Timeline
}

// A Phase is one phase, over all its visits.
type Phase struct {
	Phase     int              `json:"phase"`
	Label     string           `json:"label"`
	Share     float64          `json:"share"` // of the profile's time
	Seconds   float64          `json:"seconds"`
	Visits    int              `json:"visits"`
	Resources *event.Resources `json:"resources,omitempty"`
	Functions []Function       `json:"functions"`
	Threads   []event.Thread   `json:"threads,omitempty"`
	Waits     []event.Wait     `json:"waits,omitempty"`
	Calls     []Call           `json:"calls,omitempty"`
	Trees     []trees.Tree     `json:"trees"`
}

// A Function is a hot function. Its line is that of its hottest instruction, or in a script its first.
type Function struct {
	event.Function
	Line string `json:"line,omitempty"`
}

// A Site is an instruction.
type Site struct {
	Function string `json:"function"`
	Object   string `json:"object"`
	Offset   int    `json:"offset"`
	Line     string `json:"line,omitempty"`
	Reason   string `json:"reason,omitempty"` // why the site was blacklisted
}

// An Explainer explains a digest, and adds source lines and code from the programs that are present.
type Explainer struct {
	*digest.Digest
	Files *executable.Files
}

const (
	hotFunctions = 8
	leastShare   = 0.005
)

// Explain describes the given phases.
func (x Explainer) Explain(ids []int) *Explanation {
	timeline := x.Timeline
	e := &Explanation{Target: timeline.Attach.Target, Source: timeline.Attach.Source, Seconds: timeline.Length.Seconds(), Phases: []Phase{}, Blacklisted: []Site{}, timeline: timeline}
	namesakes := x.namesakes()
	for _, id := range ids {
		p, tally := timeline.Phases[id], x.Tally(id)
		phase := Phase{
			Phase: id, Label: p.Label, Share: round(p.Duration.Seconds() / e.Seconds), Seconds: p.Duration.Seconds(), Visits: p.Visits,
			Resources: p.Resources, Functions: x.functions(tally), Waits: x.ChiefWaits(tally), Trees: x.Trees(tally),
		}
		if x.HasStacks {
			phase.Threads, phase.Calls = Threads(tally), x.calls(tally, namesakes)
		}
		e.Phases = append(e.Phases, phase)
	}
	slices.SortStableFunc(e.Phases, func(a, b Phase) int { return cmp.Compare(b.Seconds, a.Seconds) })
	if between := x.Tally(0); len(ids) == len(timeline.Phases) && between.Looks.Time >= shortestIdleness {
		e.IdleWaits = x.ChiefWaits(between)
	}
	for _, b := range x.Blacklist {
		function := x.Functions[b.At.Function()]
		e.Blacklisted = append(e.Blacklisted, Site{Function: function.Function, Object: function.Object, Offset: b.At.Offset(), Reason: b.Reason})
	}
	return e
}

// Trees returns the hot loops.
func (x Explainer) Trees(tally *digest.Tally) []trees.Tree {
	return trees.Grow(x.Digest, tally, x.Files)
}

func (x Explainer) functions(tally *digest.Tally) []Function {
	shares, functions := tally.Shares(), []Function{}
	maps.DeleteFunc(shares, func(_ int, share float64) bool { return share < leastShare })
	counts := map[int]map[digest.Place]int64{}
	hot := digest.Largest(shares, hotFunctions)
	for _, index := range hot {
		counts[index] = map[digest.Place]int64{}
	}
	for place, weight := range tally.Samples {
		if in := counts[place.Function()]; in != nil {
			in[place] = weight.Count
		}
	}
	for _, index := range hot {
		site := x.site(digest.Largest(counts[index], 1)[0])
		functions = append(functions, Function{event.Function{Function: site.Function, Object: site.Object, Share: round(shares[index])}, site.Line})
	}
	return functions
}

func (x Explainer) site(p digest.Place) Site {
	function := x.Functions[p.Function()]
	site := Site{Function: function.Function, Object: function.Object, Offset: p.Offset(), Line: scriptLine(function)}
	if function.Origin == word.Native {
		site.Line = x.Files.Of(function).Line(function.Start + uint64(p.Offset()))
	}
	return site
}

// scriptLine returns the file and line at which a script's function starts, or "".
func scriptLine(m word.Method) string {
	if m.Origin == word.Native || m.Start == 0 {
		return ""
	}
	return fmt.Sprintf("%s:%d", cmp.Or(m.Path, m.Object), m.Start)
}

func round(share float64) float64 { return math.Round(share*1e4) / 1e4 }
