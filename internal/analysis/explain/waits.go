package explain

import (
	"time"

	"phased/event"
	"phased/internal/analysis/digest"
)

const (
	chiefWaits = 8
	// Less time than this between phases is only that in which they were being recognised.
	shortestIdleness = time.Second
)

// ChiefWaits returns where most threads waited.
func (x Explainer) ChiefWaits(tally *digest.Tally) []event.Wait {
	times := map[event.Wait]time.Duration{}
	for stack, weight := range tally.Waits {
		times[event.Wait{Kind: string(stack.Kind), Function: x.WaitingFunction(stack)}] += weight.Time
	}
	var all []event.Wait
	for place, waited := range times {
		place.Threads = float64(waited) / float64(max(1, tally.Looks.Time))
		all = append(all, place)
	}
	return event.ChiefWaits(all, chiefWaits)
}

func (p *page) waits(waits []event.Wait) {
	if len(waits) == 0 {
		return
	}
	p.line(0, "")
	p.line(1, "threads  wait on  in")
	for _, w := range waits {
		p.line(1, "%7.2f  %-7s  %s", w.Threads, w.Kind, w.Function)
	}
}
