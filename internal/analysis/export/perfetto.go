package export

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"phased/event"
	"phased/internal/analysis/digest"
)

// A traceEvent is an entry in Chrome's trace event format, which Perfetto opens. Times are in microseconds.
type traceEvent struct {
	Name     string `json:"name"`
	Category string `json:"cat,omitempty"`
	Type     string `json:"ph"`
	Start    int64  `json:"ts"`
	Duration int64  `json:"dur,omitempty"`
	PID      int    `json:"pid"`
	TID      int    `json:"tid"`
	Args     any    `json:"args"`
}

// Perfetto writes the visits to some phases as slices on a timeline.
func Perfetto(w io.Writer, timeline *digest.Timeline, phases []int) error {
	pid := max(1, timeline.Attach.PID)
	events := []traceEvent{
		{Name: "process_name", Type: "M", PID: pid, TID: pid, Args: map[string]string{"name": timeline.Attach.Target}},
		{Name: "thread_name", Type: "M", PID: pid, TID: pid, Args: map[string]string{"name": "phases"}},
	}
	for _, visit := range timeline.Visits {
		if _, wanted := slices.BinarySearch(phases, visit.Phase); !wanted {
			continue
		}
		label := timeline.Phases[visit.Phase].Label
		events = append(events, traceEvent{
			Name: fmt.Sprintf("%d %s", visit.Phase, label), Category: "phase", Type: "X", PID: pid, TID: pid,
			Start: visit.Start.Microseconds(), Duration: (visit.End - visit.Start).Microseconds(),
			Args: struct {
				Phase int    `json:"phase"`
				Label string `json:"label"`
				*event.Resources
			}{visit.Phase, label, visit.Resources},
		})
	}
	return json.NewEncoder(w).Encode(map[string]any{"traceEvents": events, "displayTimeUnit": "ms"})
}
