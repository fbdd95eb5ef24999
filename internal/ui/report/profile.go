package report

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"time"

	"phased/event"
	"phased/internal/analysis"
	"phased/internal/analysis/digest"
	"phased/internal/analysis/explain"
	"phased/internal/analysis/study"
	"phased/word"
	"phased/word/profile"
)

const (
	// The page has the loops of this many phases, the longest.
	explainedPhases = 100
	mostGaps        = 1000
)

type profileData struct {
	Seconds float64        `json:"seconds"`
	Start   event.Time     `json:"start,omitzero"`
	Phases  []*phaseData   `json:"phases"`
	Visits  [][3]float64   `json:"visits"`
	Slices  []sliceData    `json:"slices"`
	Threads []event.Thread `json:"threads"`
	Places  []event.Wait   `json:"places"`
	Steady  []float64      `json:"steady"`
	Gaps    []gapData      `json:"gaps"`
	Study   *study.Study   `json:"study,omitempty"`
}

type phaseData struct {
	ID        int            `json:"id"`
	Label     string         `json:"label"`
	Colour    string         `json:"colour"`
	Seconds   float64        `json:"seconds"`
	Visits    int            `json:"visits"`
	Stacks    []int64        `json:"stacks"`
	Resources string         `json:"resources,omitempty"`
	Threads   []event.Thread `json:"threads,omitempty"`
	Waits     []event.Wait   `json:"waits,omitempty"`
	Loops     string         `json:"loops,omitempty"`

	Share float64          `json:"-"`
	Used  *event.Resources `json:"-"`
}

type sliceData struct {
	End     float64 `json:"end"`
	Phase   int     `json:"phase"`
	Samples int     `json:"samples"`
	CPU     int64   `json:"cpu"`
	Stacks  []int64 `json:"stacks"`
	Threads []int64 `json:"threads"`
	Waits   []int64 `json:"waits"`
	Looked  int64   `json:"looked"`
}

type gapData struct {
	Start  float64 `json:"start"`
	End    float64 `json:"end"`
	Reason string  `json:"reason"`
}

// Write writes the page of a profile. It has no study if the profile is too short for one.
func Write(w io.Writer, a *analysis.Analysis, grid study.Grid) error {
	slicer := newSlicer(a.Timeline)
	x, results, err := a.ExplainerWithStudy(grid, slicer, slicer.count)
	if err != nil {
		return err
	}
	p := describeTimeline(a.Timeline)
	p.Study = results
	p.explainPhases(x)
	tree := newCallTree()
	p.addStacks(tree.planter(x.Digest, func(m word.Method) word.Method { return m }), slicer.slices)
	return writePage(w, "profile.html", struct {
		*profileData
		overview
	}{p, overviewOf(a, x.Digest, p)}, map[string]any{"tree": tree, "profile": p})
}

func describeTimeline(t *digest.Timeline) *profileData {
	p := &profileData{Seconds: t.Length.Seconds(), Phases: []*phaseData{}, Visits: [][3]float64{}, Steady: []float64{}, Gaps: []gapData{}}
	if t.Attach.Time.Unix() > int64(10*365*24*time.Hour/time.Second) { // a profile with no date counts from 1970
		p.Start = t.Attach.Time
	}
	for _, phase := range t.Phases {
		data := &phaseData{ID: phase.ID, Label: event.Printable(phase.Label), Seconds: phase.Duration.Seconds(), Visits: phase.Visits, Used: phase.Resources}
		if data.Share = data.Seconds / p.Seconds; phase.Resources != nil {
			data.Resources = phase.Resources.String()
		}
		p.Phases = append(p.Phases, data)
	}
	slices.SortFunc(p.Phases, func(a, b *phaseData) int { return cmp.Or(cmp.Compare(b.Seconds, a.Seconds), cmp.Compare(a.ID, b.ID)) })
	chooseColours(p.Phases, t.Visits)
	for _, v := range t.Visits {
		p.Visits = append(p.Visits, [3]float64{float64(v.Phase), v.Start.Seconds(), v.End.Seconds()})
	}
	for _, at := range t.Steady {
		p.Steady = append(p.Steady, at.Seconds())
	}
	for _, gap := range t.Gaps[:min(len(t.Gaps), mostGaps)] {
		p.Gaps = append(p.Gaps, gapData{gap.Start.Seconds(), gap.End.Seconds(), event.Printable(gap.Reason)})
	}
	return p
}

func (p *profileData) explainPhases(x explain.Explainer) {
	for _, phase := range p.Phases[:min(len(p.Phases), explainedPhases)] {
		tally := x.Tally(phase.ID)
		phase.Loops = explain.TreesText(x.Trees(tally))
		for _, t := range explain.Threads(tally) {
			phase.Threads = append(phase.Threads, printableThread(t))
		}
		for _, w := range x.ChiefWaits(tally) {
			w.Function = event.Printable(w.Function)
			phase.Waits = append(phase.Waits, w)
		}
	}
}

func printableThread(t event.Thread) event.Thread {
	return event.Thread{Name: event.Printable(t.Name), Process: event.Printable(t.Process), Share: t.Share}
}

// addStacks adds the stacks of the phases, and the slices.
func (p *profileData) addStacks(tree *planter, all []slice) {
	tree.plant(tree.digest.Tally(0).Stacks)
	tree.plant(tree.digest.Tally(0).Waits)
	var phases []weights
	for _, phase := range p.Phases {
		phases = append(phases, tree.plant(tree.digest.Tally(phase.ID).Stacks))
		tree.plant(tree.digest.Tally(phase.ID).Waits)
	}
	renumbered := tree.prune()
	for i, phase := range p.Phases {
		phase.Stacks = phases[i].renumber(renumbered).flatten()
	}

	p.Places = []event.Wait{}
	threadIndex, placeIndexes, placeOf := p.addThreads(all), map[event.Wait]int{}, map[stackKey]int{}
	for _, s := range all {
		data := sliceData{End: s.end.Seconds(), Phase: s.phase, Samples: s.samples, CPU: s.cpu.Microseconds(), Looked: s.looked.Microseconds(), Waits: []int64{}}
		running, threads := weights{}, weights{}
		for _, w := range s.running {
			running[renumbered[tree.nodes[w.chain()]]] += w.time
		}
		for thread, time := range s.threads {
			threads[threadIndex(thread)] += time
		}
		for _, w := range s.waiting {
			if _, known := placeOf[w.stackKey]; !known {
				place := event.Wait{Kind: string(w.kind()), Function: event.Printable(tree.digest.WaitingFunction(w.chain().stack()))}
				if _, known := placeIndexes[place]; !known {
					placeIndexes[place], p.Places = len(p.Places), append(p.Places, place)
				}
				placeOf[w.stackKey] = placeIndexes[place]
			}
			data.Waits = append(data.Waits, int64(renumbered[tree.nodes[w.chain()]]), int64(placeOf[w.stackKey]), w.time.Microseconds())
		}
		data.Stacks, data.Threads = running.flatten(), threads.flatten()
		p.Slices = append(p.Slices, data)
	}
}

// addThreads lists the busiest threads, numbered siblings together. The function that it returns finds a thread among
// them, or gives the last entry, which has no name.
func (p *profileData) addThreads(all []slice) func(profile.Thread) int {
	const most = 100
	times, indexes := map[profile.Thread]time.Duration{}, map[profile.Thread]int{}
	for _, s := range all {
		for thread, time := range s.threads {
			times[thread] += time
		}
	}
	for i, t := range profile.BusiestThreads(times, most) {
		indexes[t.Thread] = i
		p.Threads = append(p.Threads, printableThread(event.Thread{Name: t.Name, Process: t.Process}))
	}
	p.Threads = append(p.Threads, event.Thread{})
	return func(t profile.Thread) int {
		for _, t.Name = range []string{t.Name, strings.TrimRight(t.Name, "0123456789") + "*"} {
			if i, ok := indexes[t]; ok {
				return i
			}
		}
		return len(p.Threads) - 1
	}
}
