package session

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"phased/event"
	"phased/internal/analysis/digest"
	"phased/internal/profile/trace"
	"phased/word/profile"
)

// stored is a trace's events, a second apart. Phase 1 lasts from second 1 to 2, and so on.
var stored = []event.Common{
	{Kind: event.Attach}, {Kind: event.PhaseStart, Phase: 1}, {Kind: event.PhaseEnd, Phase: 1}, {Kind: event.PhaseStart, Phase: 2}, {Kind: event.PhaseEnd, Phase: 2},
	{Kind: event.Idle}, {Kind: event.PhaseStart, Phase: 1}, {Kind: event.PhaseEnd, Phase: 1}, {Kind: event.Detach},
}

// replayStored plays the stored events that have the given indexes. Any other index stands for damage.
func replayStored(t *testing.T, indexes []byte) (events []*event.Event, timeline digest.Timeline) {
	keep := Adjustments{Apply: func(s Settings) (Settings, error) { return s, nil }}
	sink, err := Replay(trace.Context{Announced: true}, keep, func(e *event.Event) { events = append(events, e); timeline.Add(e) })
	if err != nil {
		t.Fatal(err)
	}
	epoch, now := time.Unix(1e9, 0), time.Duration(0)
	sink.Begin(profile.Header{Epoch: epoch})
	for _, i := range indexes {
		if int(i) >= len(stored) {
			sink.Gap(profile.Gap{Time: now, Lost: 1, Reason: profile.Damaged})
			continue
		}
		now = time.Duration(i) * time.Second
		e := event.Event{Common: stored[i], Ended: event.Ended{DurationMS: 1000}}
		e.Time.Time, e.Since.Time = epoch.Add(now), epoch.Add(now)
		text, _ := json.Marshal(e)
		profile.SendEvent(sink, text)
		sink.Sample(&profile.Sample{Time: now + time.Second/2})
	}
	sink.End(profile.Summary{Time: now + time.Second})
	return events, timeline
}

func checkContract(t *testing.T, indexes []byte) {
	events, timeline := replayStored(t, indexes)
	open := 0
	for i, e := range events {
		if (e.Kind == event.Attach) != (i == 0 || events[i-1].Kind == event.Detach) || e.Kind != event.Detach && i == len(events)-1 ||
			e.Kind == event.PhaseEnd && e.Phase != open || e.Kind != event.PhaseEnd && e.Kind != event.Gap && open != 0 {
			t.Fatalf("%v gives %v, where event %d is out of place", indexes, events, i)
		}
		switch e.Kind {
		case event.PhaseStart:
			open = e.Phase
		case event.PhaseEnd:
			open = 0
		}
	}
	if slices.ContainsFunc(timeline.Visits, func(v digest.Visit) bool { return timeline.Phases[v.Phase] == nil }) {
		t.Fatalf("%v gives a visit to no phase", indexes)
	}
}

func TestAnyLossOfEventsKeepsTheContract(t *testing.T) {
	for lost := range 1 << len(stored) {
		var indexes []byte
		for i := range byte(len(stored)) {
			indexes = append(indexes, i+99*byte(lost>>i&1))
		}
		checkContract(t, indexes)
	}
}

func TestPhaseDoesNotCoverThoseThatDamageHides(t *testing.T) {
	_, timeline := replayStored(t, []byte{0, 1, 99, 4, 5, 6, 7, 8})
	if got := fmt.Sprint(timeline.Visits); got != "[{1 1s 1.5s <nil>} {1 6s 7s <nil>}]" {
		t.Errorf("got %s", got)
	}
}

func FuzzAnnounced(f *testing.F) {
	f.Add([]byte{2, 1, 0, 1, 99, 8, 99, 3})
	f.Fuzz(checkContract)
}
