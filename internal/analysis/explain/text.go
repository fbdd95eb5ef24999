package explain

import (
	"fmt"
	"io"
	"path"
	"strings"

	"phased/event"
	"phased/internal/analysis/trees"
)

const (
	shownPhases = 20
	shownSteps  = 6
	shownSites  = 10
)

// A page collects lines and makes them printable, since names come from the target.
type page struct{ strings.Builder }

func (p *page) line(indent int, format string, args ...any) {
	fmt.Fprintf(p, "%*s%s\n", 2*indent, "", strings.TrimRight(event.Printable(fmt.Sprintf(format, args...)), " "))
}

func (p *page) print(w io.Writer) error {
	_, err := io.WriteString(w, p.String())
	return err
}

func percent(share float64) string {
	if share > 0 && share < 0.095 || share > 0.99 && share < 0.9995 {
		return fmt.Sprintf("%.1f%%", 100*share)
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

// where returns the source line if it is known, and otherwise the object.
func where(object, line string) string {
	if line == "" {
		return object
	}
	if strings.HasPrefix(line, object+":") { // as a module of Node.js has a slash in its name
		return line
	}
	return path.Base(line)
}

// Print writes the explanation for a terminal.
func (e *Explanation) Print(w io.Writer) error {
	var p page
	p.line(0, "%s: %.1fs, source %s, phases: %d", e.Target, e.Seconds, e.Source, len(e.Phases))
	p.summary(e)
	for _, phase := range e.Phases[:min(len(e.Phases), shownPhases)] {
		p.line(0, "")
		p.line(0, "phase %d  %s", phase.Phase, phase.Label)
		p.line(1, "%s of the time, %.1fs, visits: %d", percent(phase.Share), phase.Seconds, phase.Visits)
		if phase.Resources != nil {
			p.line(1, "%v", phase.Resources)
		}
		if len(phase.Threads) > 0 {
			p.line(1, "threads: %s", event.ThreadsText(phase.Threads))
		}
		for _, f := range phase.Functions {
			p.line(1, "%5s  %s  (%s)", percent(f.Share), f.Function.Function, where(f.Object, f.Line))
		}
		p.calls(phase.Calls, phase.Label)
		p.waits(phase.Waits)
		p.trees(phase.Trees, 1)
	}
	if more := len(e.Phases) - shownPhases; more > 0 {
		p.line(0, "")
		p.line(0, "%d shorter phases are left out: see them with --phase or --format json", more)
	}
	if len(e.IdleWaits) > 0 {
		p.line(0, "")
		p.line(0, "idle")
		p.waits(e.IdleWaits)
	}
	if len(e.Blacklisted) > 0 {
		p.line(0, "")
		p.line(0, "Sites that look-ahead gave up on: %d", len(e.Blacklisted))
	}
	for _, site := range e.Blacklisted[:min(len(e.Blacklisted), shownSites)] {
		p.line(1, "%s+%#x  %s", site.Function, site.Offset, site.Reason)
	}
	if more := len(e.Blacklisted) - shownSites; more > 0 {
		p.line(1, "and %d more, which --format json lists", more)
	}
	return p.print(w)
}

// TreesText returns trees as the terminal shows them.
func TreesText(all []trees.Tree) string {
	var p page
	p.trees(all, 0)
	return strings.TrimSpace(p.String())
}

func (p *page) trees(all []trees.Tree, indent int) {
	depths := map[int]int{0: indent - 1}
	for _, t := range all {
		if depths[t.ID] = depths[t.Outer] + 1; t.Outer == 0 {
			p.line(0, "")
		}
		links := ""
		for _, link := range t.Links {
			links += fmt.Sprintf(", linked to tree %d", link)
		}
		p.line(depths[t.ID], "tree %d  %s+%#x  (%s)  %s of the words%s", t.ID, t.Function, t.Anchor, where(t.Object, t.Line), percent(t.Share), links)
		for i, trace := range t.Traces {
			name := "trunk"
			if i > 0 {
				name = "branch"
			}
			p.line(depths[t.ID]+1, "%-6s %5s  %s", name, percent(trace.Share), describe(trace))
		}
	}
}

// describe lists a trace's steps. In a long trace, it leaves out guards that hardly ever go the other way.
func describe(trace trees.Trace) string {
	var parts []string
	for i, s := range trace.Steps {
		text := fmt.Sprintf("+%#x %s %s", s.Offset, strings.ReplaceAll(s.Kind, "_", " "), percent(s.Bias))
		switch {
		case s.Kind == trees.Call && s.Tree == 0:
			text = fmt.Sprintf("a cold loop at +%#x", s.Offset)
		case s.Kind == trees.Call:
			if text = fmt.Sprintf("call tree %d", s.Tree); s.Bias+s.Exit < 0.995 {
				text += fmt.Sprintf(" and leave it for +%#x %s", s.Target, percent(s.Bias))
			}
		case s.Kind == trees.Table:
			text = fmt.Sprintf("+%#x to +%#x %s", s.Offset, s.Target, percent(s.Bias))
		case len(parts) >= shownSteps, len(trace.Steps) > shownSteps && s.Bias > 0.99 && i > 0:
			continue
		}
		if s.Exit >= 0.0005 {
			text += " (exit " + percent(s.Exit) + ")"
		}
		parts = append(parts, text)
	}
	if more := len(trace.Steps) - len(parts); more > 0 {
		parts = append(parts, fmt.Sprintf("%d more guards", more))
	}
	if trace.Link != 0 {
		parts = append(parts, fmt.Sprintf("on to tree %d", trace.Link))
	}
	return strings.Join(parts, ", ")
}

// Print writes the difference for a terminal.
func (d *Diff) Print(w io.Writer) error {
	var p page
	p.line(0, "From phase %d to phase %d", d.A, d.B)
	heading := func(text string, count int) {
		p.line(0, "")
		if p.line(0, "%s", text); count == 0 {
			p.line(1, "none")
		}
	}
	for i, shifts := range [][]Shift{d.Rose, d.Fell} {
		heading([]string{"Functions that rose", "Functions that fell"}[i], len(shifts))
		for _, s := range shifts {
			p.line(1, "%5s -> %5s  %s  (%s)", percent(s.A), percent(s.B), s.Function, s.Object)
		}
	}
	heading("Branches that flipped, by how often they are taken", len(d.Flipped))
	for _, f := range d.Flipped {
		p.line(1, "%5s -> %5s  %s+%#x  (%s)", percent(f.A), percent(f.B), f.Function, f.Offset, where(f.Object, f.Line))
	}
	return p.print(w)
}
