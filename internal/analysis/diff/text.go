package diff

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"phased/event"
)

const (
	screenful   = 24 // lines of the table
	shownCauses = 3  // frames, and waits, of a group
)

// Print writes the difference for a terminal.
func (d *Diff) Print(w io.Writer) error {
	lines := []string{
		fmt.Sprintf("A  %7.2fs  %s (%s)", d.A.Seconds, d.A.File, d.A.Target),
		fmt.Sprintf("B  %7.2fs  %s (%s)", d.B.Seconds, d.B.File, d.B.Target),
		"", d.Headline(), "",
	}
	lines = append(lines, d.table()...)
	if notes := d.Caveats(); len(notes) > 0 {
		lines = append(append(lines, ""), notes...)
	}
	for i, line := range lines {
		lines[i] = event.Printable(line) // names come from the target
	}
	_, err := fmt.Fprintln(w, strings.Join(lines, "\n"))
	return err
}

// Caveats returns all that limits the comparison.
func (d *Diff) Caveats() []string { return slices.Concat(d.machine(), d.Notes) }

// Headline gives the result in a sentence or two.
func (d *Diff) Headline() string {
	took := fmt.Sprintf("B took %.2fs longer (%s)", d.Change, relative(d.A.Seconds, d.B.Seconds))
	if math.Abs(d.Change) < 0.005 {
		took = "B took as long as A"
	} else if d.Change < 0 {
		took = fmt.Sprintf("B took %.2fs less (%s)", -d.Change, relative(d.A.Seconds, d.B.Seconds))
	}
	if !d.Differs {
		return "No difference beyond noise. " + took + "."
	}
	g := d.Groups[0]
	return fmt.Sprintf("%s. The largest difference: %s %s, %+.2fs.", took, g.Label, g.Verdict, g.Change)
}

func relative(a, b float64) string {
	if a == 0 || b == 0 {
		return ""
	}
	return fmt.Sprintf("%+.0f%%", math.Round(100*(b/a-1))+0)
}

func (d *Diff) table() []string {
	const row = "%-7s %8s %8s %8s %6s %7s  %s"
	lines := []string{fmt.Sprintf(row, "", "A", "B", "change", "", "noise", "phase")}
	for i, g := range d.Groups {
		if max(g.A.Seconds, g.B.Seconds) < 0.005 {
			continue
		}
		block := []string{fmt.Sprintf(row, g.Verdict, seconds(g.A.Seconds), seconds(g.B.Seconds), change(g.Change),
			relative(g.A.Seconds, g.B.Seconds), seconds(g.Noise), fmt.Sprintf("%s  (%s)", g.Label, g.ids()))}
		cause := func(a, b float64, what string) {
			block = append(block, fmt.Sprintf(row, "", seconds(a), seconds(b), change(b-a), "", "", "  "+what))
		}
		for _, f := range g.Frames[:min(len(g.Frames), shownCauses)] {
			cause(f.A, f.B, "CPU in "+f.String())
		}
		for _, w := range g.Waits[:min(len(g.Waits), shownCauses)] {
			cause(w.A, w.B, "waiting "+w.String())
		}
		if g.Verdict != Same {
			if len(block) == 1 {
				cause(g.A.offCPU(), g.B.offCPU(), "off the CPU")
			}
			if math.Abs(g.B.Queued-g.A.Queued) >= max(edgeNoise, math.Abs(g.Change)/4) {
				cause(g.A.Queued, g.B.Queued, "waiting for a CPU")
			}
		}
		if len(lines)+len(block) > screenful {
			return append(lines, leftOut(d.Groups[i:]))
		}
		lines = append(lines, block...)
	}
	return lines
}

func leftOut(groups []Group) string {
	total, differ := 0.0, 0
	for _, g := range groups {
		if total += g.Change; g.Verdict != Same {
			differ++
		}
	}
	return fmt.Sprintf("and %d more, of which %d differ, with %s in all: --format json lists them", len(groups), differ, change(total))
}

// machine says what the machine may have done to all groups.
func (d *Diff) machine() (notes []string) {
	if math.Abs(math.Log(d.Drift)) >= stepNoise {
		counted := "That may be the machine's speed, so it counts as noise."
		if max(d.Drift, 1/d.Drift) > mostDrift {
			counted = "Suspect the machine, or something that they all use."
		}
		notes = append(notes, fmt.Sprintf("The CPU time of most phases changed by about %s. %s", relative(1, d.Drift), counted))
	}
	var a, b float64
	for _, g := range d.Groups {
		a, b = a+g.A.Queued, b+g.B.Queued
	}
	if max(a/d.A.Seconds, b/d.B.Seconds) >= stepNoise {
		notes = append(notes, fmt.Sprintf("Waiting for a CPU cost A %s and B %s, which counts as noise.", seconds(a), seconds(b)))
	}
	return notes
}

func seconds(s float64) string { return fmt.Sprintf("%.2fs", s) }
func change(s float64) string  { return fmt.Sprintf("%+.2fs", math.Round(100*s)/100+0) }

func (s Side) offCPU() float64 { return max(0, s.Seconds-s.Queued-s.CPU) }

// ids returns the group's phases in each run, as explain knows them.
func (g Group) ids() string {
	const most = 4
	var sides []string
	for i, side := range []Side{g.A, g.B} {
		var ids []string
		for _, id := range side.Phases {
			if id != idle {
				ids = append(ids, strconv.Itoa(id))
			}
		}
		if len(ids) > most {
			ids = append(ids[:most-1], "…")
		}
		if len(ids) > 0 {
			sides = append(sides, "AB"[i:i+1]+" "+strings.Join(ids, ","))
		}
	}
	if sides == nil {
		return "in no phase"
	}
	return strings.Join(sides, "; ")
}

func (f Frame) String() string {
	return fmt.Sprintf("%s  (%s)", strings.Join(append(slices.Clip(f.Callers), f.Function), " > "), f.Object)
}

func (w Wait) String() string {
	if w.Function == "" {
		return "on " + w.Kind
	}
	return "on " + w.Kind + " in " + w.Function
}
