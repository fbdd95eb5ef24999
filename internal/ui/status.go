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
	fmt.Fprintln(table, "TARGET\tPID\tSOURCE\tSTATE\tFOR\tCOST\tLABEL")
	for _, t := range status.Targets {
		pid, state, age, cost := "-", t.State, "-", "-"
		if t.State != event.Waiting {
			pid, age, cost = strconv.Itoa(t.PID), status.Time.Sub(t.Since.Time).Round(time.Second).String(), fmt.Sprintf("%.2f%%", t.Overhead)
		}
		if t.State == event.InPhase {
			state += " " + strconv.Itoa(t.Phase)
		}
		label := t.Label
		if t.Error != "" {
			label = strings.TrimSpace(label + " (" + t.Error + ")")
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", event.Printable(t.Target), pid, event.Printable(cmp.Or(t.Source, "-")),
			event.Printable(state), age, cost, event.Printable(label))
	}
	return table.Flush()
}
