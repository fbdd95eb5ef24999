package explain

import (
	"fmt"
	"strings"
	"time"

	"phased/internal/analysis/digest"
	"phased/internal/output"
)

// summary writes the table of the phases and their timeline.
func (p *page) summary(e *Explanation) {
	var rows []output.SummaryRow
	for _, phase := range e.timeline.Phases {
		row := output.SummaryRow{Phase: phase.ID, Label: phase.Label, Duration: phase.Duration, Visits: phase.Visits}
		if phase.Resources != nil {
			row.Cores = &phase.Resources.Cores
		}
		rows = append(rows, row)
	}
	if rows != nil {
		fmt.Fprintf(p, "\n%s\n%s\n", output.SummaryTable(rows, e.timeline.Length), timelineText(e.timeline))
	}
}

// timelineText shows, for each equal part of a profile, the phase that took most of it. Ids above 9 get letters.
func timelineText(t *digest.Timeline) string {
	const width, letters = 72, "abcdefghijklmnopqrstuvwxyz"
	var line, legend strings.Builder
	symbols, lettered, visits := map[int]byte{0: '.'}, 0, t.Visits
	for cell := range time.Duration(width) {
		from, to := t.Length*cell/width, t.Length*(cell+1)/width
		for len(visits) > 0 && visits[0].End <= from {
			visits = visits[1:]
		}
		times := map[int]int64{0: int64(to - from)}
		for i := 0; i < len(visits) && visits[i].Start < to; i++ {
			length := int64(min(to, visits[i].End) - max(from, visits[i].Start))
			times[visits[i].Phase], times[0] = times[visits[i].Phase]+length, times[0]-length
		}
		phase := digest.Largest(times, 1)[0]
		switch {
		case symbols[phase] != 0:
		case phase <= 9:
			symbols[phase] = '0' + byte(phase)
		case lettered < len(letters):
			symbols[phase], lettered = letters[lettered], lettered+1
			fmt.Fprintf(&legend, " %c=%d", symbols[phase], phase)
		default:
			symbols[phase] = '+'
		}
		line.WriteByte(symbols[phase])
	}
	text := fmt.Sprintf("0s |%s| %.1fs", &line, t.Length.Seconds())
	if lettered > 0 {
		text += "\n   " + legend.String()
	}
	return text
}
