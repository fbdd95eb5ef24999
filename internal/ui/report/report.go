// Package report writes a profile's timeline, explanation and study as one page that needs no network.
package report

import (
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"path"
	"slices"

	"phased/event"
	"phased/internal/analysis"
	"phased/internal/analysis/digest"
	"phased/internal/analysis/explain"
	"phased/internal/analysis/study"
	"phased/internal/ui"
)

//go:generate ./update-uplot.sh
//go:embed page.html page.css charts.js page.js uplot
var files embed.FS

// explained is how many phases the page describes in full.
const explained = 20

type page struct {
	*explain.Explanation
	AllPhases   int
	Transitions [][]int // from and to each of the explained phases
	Study       *study.Study
	Data        data
	Script      template.JS
	Style       template.CSS
}

// data is what the charts show.
type data struct {
	Seconds float64        `json:"seconds"`
	Phases  map[int]legend `json:"phases"`
	Visits  [][3]float64   `json:"visits"` // the phase, its start and its end
	Heatmap []heatmapRow   `json:"heat"`
	Matrix  [][]int        `json:"matrix"`
	Study   *study.Study   `json:"study"`
}

type legend struct {
	Label  string `json:"label"`
	Colour string `json:"colour"`
}

// Write writes the page. It has no study if the profile is too short for one.
func Write(w io.Writer, a *analysis.Analysis, grid study.Grid) error {
	bins := newBins(a.Timeline)
	x, results, err := a.ExplainerWithStudy(grid, bins)
	if err != nil {
		return err
	}
	timeline, durations := x.Timeline, map[int]float64{}
	p := page{AllPhases: len(timeline.Phases), Study: results, Data: data{
		Seconds: timeline.Length.Seconds(), Phases: map[int]legend{}, Visits: [][3]float64{}, Heatmap: bins.heatmap(), Matrix: bins.matrix(), Study: results,
	}}
	for id, phase := range timeline.Phases {
		p.Data.Phases[id], durations[id] = legend{event.Printable(phase.Label), ui.Colour(id)}, phase.Duration.Seconds()
	}
	for _, v := range timeline.Visits {
		p.Data.Visits = append(p.Data.Visits, [3]float64{float64(v.Phase), v.Start.Seconds(), v.End.Seconds()})
	}
	longest := digest.Largest(durations, explained)
	p.Explanation, p.Transitions = x.Explain(longest), transitions(timeline.Visits, longest)

	script, scriptErr := concatenate("uplot/uPlot.iife.min.js", "charts.js", "page.js")
	style, styleErr := concatenate("uplot/uPlot.min.css", "page.css")
	layout, err := template.New("page.html").Funcs(template.FuncMap{
		"colour":  func(phase int) template.CSS { return template.CSS(ui.Colour(phase)) },
		"percent": func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) },
		"text":    event.Printable, "trees": explain.TreesText, "base": path.Base,
	}).ParseFS(files, "page.html")
	if err := errors.Join(scriptErr, styleErr, err); err != nil {
		return err
	}
	p.Script, p.Style = template.JS(script), template.CSS(style)
	return layout.Execute(w, p)
}

func transitions(visits []digest.Visit, phases []int) [][]int {
	counts := make([][]int, len(phases))
	for i := range counts {
		counts[i] = make([]int, len(phases))
	}
	for i := 1; i < len(visits); i++ {
		if from, to := slices.Index(phases, visits[i-1].Phase), slices.Index(phases, visits[i].Phase); from >= 0 && to >= 0 {
			counts[from][to]++
		}
	}
	return counts
}

func concatenate(names ...string) (all string, err error) {
	for _, name := range names {
		text, err := files.ReadFile(name)
		if err != nil {
			return "", err
		}
		all += string(text) + "\n"
	}
	return all, nil
}
