package output

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"phased/event"
)

const (
	summaryRows   = 15
	summaryTables = 3
	summaryLabel  = 56 // runes, which leaves a row within 100 columns
)

// A SummaryRow is what a summary says of one phase.
type SummaryRow struct {
	Phase    int
	Label    string
	Duration time.Duration
	Visits   int
	Cores    *float64 // nil if it was not measured
}

// SummaryTable returns a table of phases, the longest first. Whole is the time that their shares are of.
func SummaryTable(rows []SummaryRow, whole time.Duration) string {
	rows = slices.SortedFunc(slices.Values(rows), func(a, b SummaryRow) int {
		return cmp.Or(cmp.Compare(b.Duration, a.Duration), cmp.Compare(a.Phase, b.Phase))
	})
	cells := [][6]string{{"PHASE", "LABEL", "SHARE", "TIME", "VISITS", "CORES"}}
	add := func(phase, label string, length time.Duration, visits, cores string) {
		if runes := []rune(label); len(runes) > summaryLabel {
			label = string(runes[:summaryLabel-1]) + "…"
		}
		cells = append(cells, [6]string{phase, label, fmt.Sprintf("%.1f%%", 100*float64(length)/float64(max(1, whole))), fmt.Sprintf("%.1fs", length.Seconds()), visits, cores})
	}
	var others time.Duration
	rest := whole
	for i, r := range rows {
		cores := "-"
		if rest -= r.Duration; r.Cores != nil {
			cores = fmt.Sprintf("%.2f", *r.Cores)
		}
		if i < summaryRows {
			add(fmt.Sprint(r.Phase), event.Printable(r.Label), r.Duration, fmt.Sprint(r.Visits), cores)
		} else {
			others += r.Duration
		}
	}
	if len(rows) > summaryRows {
		add("", fmt.Sprintf("(%d shorter phases)", len(rows)-summaryRows), others, "", "")
	}
	if rest > whole/100 {
		add("", "(idle, or in no phase)", rest, "", "")
	}
	width := 0
	for _, c := range cells {
		width = max(width, len([]rune(c[1])))
	}
	var table strings.Builder
	for _, c := range cells {
		table.WriteString(strings.TrimRight(fmt.Sprintf("%5s  %-*s  %6s  %8s  %6s  %5s", c[0], width, c[1], c[2], c[3], c[4], c[5]), " ") + "\n")
	}
	return table.String()
}

// A summary adds up a stream's visits, for the tables that close it.
type summary struct {
	attached map[InstanceKey]*event.Event
	targets  map[InstanceKey]*targetSummary
}

type targetSummary struct {
	whole, inPhases time.Duration
	phases          map[int]*phaseSummary
}

type phaseSummary struct {
	SummaryRow
	cpu, measured float64
}

func (s *summary) add(e *event.Event) {
	key := KeyOf(e)
	if e.Kind == event.Attach {
		s.attached[key] = new(*e)
	}
	attach := s.attached[key]
	if attach == nil {
		return
	}
	if e.Kind == event.Detach {
		delete(s.attached, key)
	}
	if attach.Transport != "perf.data" { // whose processes, unlike a target's instances, do not share their ids
		key.PID = 0
	}
	if s.targets[key] == nil {
		s.targets[key] = &targetSummary{phases: map[int]*phaseSummary{}}
	}
	switch t := s.targets[key]; e.Kind {
	case event.Detach:
		t.whole += e.Time.Sub(attach.Time.Time)
	case event.PhaseEnd:
		if t.phases[e.Phase] == nil {
			t.phases[e.Phase] = new(phaseSummary)
		}
		p, length := t.phases[e.Phase], time.Duration(e.DurationMS)*time.Millisecond
		p.Phase, p.Label, p.Visits, p.Duration, t.inPhases = e.Phase, e.Label, p.Visits+1, p.Duration+length, t.inPhases+length
		if e.Resources != nil && length > 0 {
			p.cpu, p.measured = p.cpu+e.Cores*length.Seconds(), p.measured+length.Seconds()
			p.Cores = new(p.cpu / p.measured)
		}
	}
}

// String returns a table for each of the targets that were longest in phases.
func (s *summary) String() (text string) {
	maps.DeleteFunc(s.targets, func(_ InstanceKey, t *targetSummary) bool { return len(t.phases) == 0 })
	keys := slices.SortedFunc(maps.Keys(s.targets), func(a, b InstanceKey) int {
		return cmp.Or(cmp.Compare(s.targets[b].inPhases, s.targets[a].inPhases), a.compare(b))
	})
	for _, key := range keys[:min(len(keys), summaryTables)] {
		var rows []SummaryRow
		t := s.targets[key]
		for _, p := range t.phases {
			rows = append(rows, p.SummaryRow)
		}
		if text += "\n"; len(keys) > 1 {
			text += fmt.Sprintf("%s, pid %d:\n", event.Printable(key.Target), key.PID)
		}
		text += SummaryTable(rows, max(t.whole, t.inPhases))
	}
	if more := len(keys) - summaryTables; more > 0 {
		text += fmt.Sprintf("\n%d more processes had phases: choose one with -p PID\n", more)
	}
	return text
}
