package top

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"phased/event"
	"phased/internal/ui"
)

const detailLines = 16

var (
	bold  = lipgloss.NewStyle().Bold(true)
	faint = lipgloss.NewStyle().Faint(true)
)

func chip(phase int, text string) string {
	return lipgloss.NewStyle().Background(lipgloss.Color(ui.Colour(phase))).Foreground(lipgloss.Color("#000000")).Render(text)
}

// fit makes text printable, and cuts or pads it to the width.
func fit(text string, width int) string {
	text = ansi.Truncate(event.Printable(text), width, "…")
	return text + strings.Repeat(" ", max(0, width-ansi.StringWidth(text)))
}

// View draws the screen. On a small one, the selected target's detail is the first to go.
func (m *model) View() tea.View {
	lines := []string{bold.Render("phased top") + "  " + event.Printable(m.title)}
	if m.gone != "" {
		lines[0] = bold.Render("phased top  " + event.Printable(string(m.gone)))
	}
	lines = append(lines, bold.Render(fmt.Sprintf("  %-16s %7s %-9s %6s %6s %6s  %s", "TARGET", "PID", "STATE", "AGE", "CPU", "COST", "TIMELINE")))
	visible := max(1, m.height-len(lines)-detailLines-1)
	first := max(0, m.selected-visible+1)
	for i := first; i < min(first+visible, len(m.rows)); i++ {
		lines = append(lines, m.drawRow(i))
	}
	if len(m.rows) > 0 {
		lines = append(append(lines, ""), m.detail(m.rows[m.selected])...)
	}
	screen := make([]string, max(1, m.height))
	copy(screen, lines)
	screen[len(screen)-1] = faint.Render("q quit   ↑↓ choose   +- zoom")
	for i, line := range screen {
		screen[i] = ansi.Truncate(line, m.width, "")
	}
	view := tea.NewView(strings.Join(screen, "\n"))
	view.AltScreen = true
	return view
}

func (m *model) drawRow(i int) string {
	r, mark := m.rows[i], " "
	if i == m.selected {
		mark = ">"
	}
	pid, state, age, cost := ui.Columns(r.TargetStatus, brief(m.now.Sub(r.Since.Time)))
	cpu := fmt.Sprintf("%.0f%%", 100*r.Cores)
	if r.State == event.Waiting {
		cpu = "-"
	}
	text := fmt.Sprintf("%s %s %7s %s %6s %6s %6s  ", mark, fit(r.Target, 16), pid, fit(state, 9), age, cpu, cost)
	if r.Error != "" {
		return text + event.Printable(r.Error)
	}
	return text + m.timeline(r, m.width-ansi.StringWidth(text))
}

// timeline shows each phase by the last digit of its id as well as by colour, for terminals with none.
func (m *model) timeline(r *row, width int) string {
	var line strings.Builder
	at := func(cell int) int { return m.phaseBefore(r, width-1-cell) }
	for cell := 0; cell < width; {
		phase, run := at(cell), 0
		for ; cell < width && at(cell) == phase; cell++ {
			run++
		}
		switch phase {
		case 0:
			line.WriteString(strings.Repeat(" ", run))
		case idle:
			line.WriteString(faint.Render(strings.Repeat(".", run)))
		default:
			line.WriteString(chip(phase, strings.Repeat(strconv.Itoa(phase%10), run)))
		}
	}
	return line.String()
}

// phaseBefore returns the phase so many cells ago.
func (m *model) phaseBefore(r *row, cells int) int {
	return r.phaseAt(m.now.Truncate(m.cell).Add(-time.Duration(cells) * m.cell))
}

// legend names the phases of the wide timeline, those with most of it first.
func (m *model) legend(r *row) string {
	const labelWidth = 28
	cells := map[int]int{}
	for cell := range m.width {
		if phase := m.phaseBefore(r, cell); phase > 0 {
			cells[phase]++
		}
	}
	var entries []string
	for _, phase := range slices.SortedFunc(maps.Keys(cells), func(a, b int) int { return cmp.Or(cells[b]-cells[a], a-b) }) {
		entries = append(entries, chip(phase, fmt.Sprintf(" %d ", phase))+" "+ansi.Truncate(event.Printable(r.labels[phase]), labelWidth, "…"))
	}
	return ansi.Truncate(strings.Join(entries, "  "), m.width, "…")
}

func (m *model) detail(r *row) []string {
	ago := brief(time.Duration(m.width)*m.cell) + " ago"
	lines := []string{m.timeline(r, m.width), faint.Render(ago + fmt.Sprintf("%*s", max(0, m.width-len(ago)), "now")), m.legend(r), ""}
	var waiting []string
	if len(r.waits) > 0 && (r.State == event.InPhase || r.State == event.Idling) {
		waiting = []string{"waiting: " + event.Printable(event.WaitsText(r.waits))}
	}
	if r.State != event.InPhase {
		text := event.Printable(strings.TrimSuffix(r.Target+": "+r.State+": "+r.Error, ": "))
		return slices.Concat(lines, strings.Split(ansi.Wrap(text, m.width, ""), "\n"), waiting)
	}
	start := r.start
	lines = append(lines, fmt.Sprintf("%s %s  %s", chip(r.Phase, fmt.Sprintf(" phase %d ", r.Phase)), bold.Render(event.Printable(start.Label)),
		faint.Render(fmt.Sprintf("visit %d, source %s, %s", start.Seen, event.Printable(r.Source), map[bool]string{true: "steady", false: "warming up"}[r.Steady]))))
	if len(start.Path) > 0 {
		const heading = "path: "
		lines = append(lines, heading+event.Printable(start.PathText(m.width-len(heading))))
	}
	if len(start.Threads) > 0 {
		lines = append(lines, "threads: "+event.Printable(event.ThreadsText(start.Threads)))
	}
	lines = append(lines, waiting...)
	if next := start.Next; next != nil {
		due := "overdue"
		if wait := start.Time.Add(time.Duration(next.InMS) * time.Millisecond).Sub(m.now); wait > 0 {
			due = "in " + brief(wait)
		}
		lines = append(lines, fmt.Sprintf("next: %s %s, %.0f%% sure", chip(next.Phase, fmt.Sprintf(" phase %d ", next.Phase)), due, 100*next.Confidence))
	} else {
		lines = append(lines, faint.Render("next: no pattern yet"))
	}
	lines = append(lines, "")
	for _, f := range start.Top {
		const full = 16
		bar := strings.Repeat("█", min(full, max(0, int(f.Share*full+0.5))))
		lines = append(lines, fmt.Sprintf("%3.0f%% %-*s %s  %s", 100*f.Share, full, bar, event.Printable(f.Function), faint.Render(event.Printable(f.Object))))
	}
	return lines
}

// brief gives a time in six characters or fewer.
func brief(d time.Duration) string {
	switch d = max(0, d); {
	case d < 100*time.Second:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case d < 100*time.Minute:
		return fmt.Sprintf("%.0fm", d.Minutes())
	}
	return fmt.Sprintf("%.0fh", d.Hours())
}
