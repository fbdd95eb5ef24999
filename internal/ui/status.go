package ui

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"phased/event"
)

// PrintStatus writes a status event as a table.
func PrintStatus(w io.Writer, status event.Event) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TARGET\tPID\tSOURCE\tSTATE\tFOR\tCOST\tSTEADY\tLABEL")
	for _, t := range status.Targets {
		pid, state, age, cost := Columns(t, status.Time.Sub(t.Since.Time).Round(time.Second).String())
		label := t.Label
		if t.Error != "" {
			label = strings.TrimSpace(label + " (" + t.Error + ")")
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n", event.Printable(t.Target), pid, event.Printable(cmp.Or(t.Source, "-")),
			event.Printable(state), age, cost, map[bool]string{true: "yes", false: "no"}[t.Steady], event.Printable(label))
	}
	return table.Flush()
}

// Columns returns the cells that status and top both show. A target that has no process has a dash for
// its pid, its age and its cost.
func Columns(t event.TargetStatus, sinceChange string) (pid, state, age, cost string) {
	if t.State == event.Waiting {
		return "-", t.State, "-", "-"
	}
	state = t.State
	if t.State == event.InPhase {
		state += " " + strconv.Itoa(t.Phase)
	}
	return strconv.Itoa(t.PID), state, sinceChange, fmt.Sprintf("%.2f%%", t.Overhead)
}

// colours are Okabe and Ito's, then some of Paul Tol's: both sets suit colour-blind readers. Black
// text can be read on all of them.
var colours = [...]string{
	"#56B4E9", "#E69F00", "#009E73", "#F0E442", "#CC79A7", "#D55E00",
	"#99DDFF", "#AAAA00", "#FFAABB", "#44BB99", "#EEDD88", "#BBBBBB",
}

// Colour returns a phase's colour, as #RRGGBB.
func Colour(phase int) string { return colours[uint(phase-1)%uint(len(colours))] }

// Colours is how many there are, after which they repeat.
const Colours = len(colours)
