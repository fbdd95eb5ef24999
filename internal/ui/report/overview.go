package report

import (
	"fmt"
	"maps"
	"slices"

	"phased/event"
	"phased/internal/analysis"
	"phased/internal/analysis/digest"
	"phased/internal/ui"
)

// An overview is what a profile's page says before its summary.
type overview struct {
	Attach   event.Event
	Samples  int
	Cores    float64
	Idle     float64 // the share of the time that is in no phase
	Warnings []string
}

func overviewOf(a *analysis.Analysis, d *digest.Digest, p *profileData) overview {
	const fewestSamples = 200 // with which a share is good to about five points
	o := overview{Attach: a.Timeline.Attach, Idle: 1}
	for _, s := range p.Slices {
		o.Samples, o.Cores = o.Samples+s.Samples, o.Cores+float64(s.CPU)/1e6/p.Seconds
	}
	for _, phase := range p.Phases {
		o.Idle -= phase.Share
	}
	warn := func(holds bool, format string, args ...any) {
		if holds {
			o.Warnings = append(o.Warnings, fmt.Sprintf(format, args...))
		}
	}
	warn(o.Samples < fewestSamples, "This profile has only %d samples, which is too few to rely on what follows. Record for longer, or with a higher --rate.", o.Samples)
	warn(len(p.Phases) == 0, "No phase was found: the profile is too short, or its target was idle.")
	warn(o.Samples > 0 && !d.HasStacks, "This profile has no call stacks, so each flame graph is one row of innermost functions.")
	warn(namelessShare(d) > 0.5, "Most of the code that ran has no names: its programs were absent or stripped.")
	for _, err := range a.Warnings() {
		warn(true, "%v.", err)
	}
	return o
}

func namelessShare(d *digest.Digest) float64 {
	var nameless, all float64
	for _, tally := range d.Tallies {
		for place, weight := range tally.Samples {
			if d.Functions[place.Function()].IsNameless() {
				nameless += float64(weight.Count)
			}
			all += float64(weight.Count)
		}
	}
	return nameless / max(1, all)
}

// chooseColours gives each phase the colour that it has in top, unless that is taken. Then it gets the one that is
// least often beside it. The phases are in order of length.
func chooseColours(phases []*phaseData, visits []digest.Visit) {
	beside := map[int]map[int]int{}
	for i := 1; i < len(visits); i++ {
		a, b := visits[i-1].Phase, visits[i].Phase
		for _, id := range []int{a, b} {
			if beside[id] == nil {
				beside[id] = map[int]int{}
			}
		}
		beside[a][b]++
		beside[b][a]++
	}
	chosen, uses := map[int]string{}, map[string]int{}
	for _, phase := range phases {
		costs := maps.Clone(uses)
		for other, times := range beside[phase.ID] {
			costs[chosen[other]] += times * len(phases)
		}
		var candidates []string
		for i := range ui.Colours {
			candidates = append(candidates, ui.Colour(phase.ID+i))
		}
		phase.Colour = slices.MinFunc(candidates, func(a, b string) int { return costs[a] - costs[b] })
		chosen[phase.ID] = phase.Colour
		uses[phase.Colour]++
	}
}
