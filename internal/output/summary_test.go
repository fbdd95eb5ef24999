package output

import (
	"strings"
	"testing"
	"time"

	"phased/event"
)

func TestTextClosesWithASummary(t *testing.T) {
	visit := func(pid, phase int, label string, ms int64, used *event.Resources) event.Event {
		return event.Event{Common: event.Common{Kind: event.PhaseEnd, PID: pid, Phase: phase, Label: label}, Ended: event.Ended{DurationMS: ms, Resources: used}}
	}
	at := func(kind event.Kind, pid int, second int64) event.Event {
		return event.Event{Common: event.Common{Kind: kind, PID: pid, Time: event.Time{Time: time.Unix(second, 0)}}}
	}
	const want = `
PHASE  LABEL                    SHARE      TIME  VISITS  CORES
    2  sort                     40.0%      4.0s       2   1.75
    1  load\x1b                 30.0%      3.0s       1      -
       (idle, or in no phase)   30.0%      3.0s
`
	for format, hasSummary := range map[Format]bool{Text: true, JSON: false} {
		var out strings.Builder
		stream := NewStream(&out, format)
		stream.summarise()
		for _, e := range []event.Event{
			at(event.Attach, 1, 0), at(event.Attach, 2, 2), visit(1, 1, "load\x1b", 3000, nil), visit(1, 2, "first", 1000, &event.Resources{Cores: 1}),
			visit(2, 2, "sort", 3000, &event.Resources{Cores: 2}), at(event.Detach, 1, 6), at(event.Detach, 2, 6),
		} {
			if err := stream.Write(e); err != nil {
				t.Fatal(err)
			}
		}
		if stream.end(); strings.HasSuffix(out.String(), want) != hasSummary || strings.Contains(out.String(), "PHASE") != hasSummary {
			t.Errorf("%s: got\n%s", format, &out)
		}
	}
}
