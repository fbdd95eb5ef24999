package event

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"
)

var start = Event{
	Common:  Common{V: 1, Seq: 7, Kind: PhaseStart, Time: Time{time.Date(2027, 1, 2, 10, 0, 3, 0, time.UTC)}, Target: "a\n\x1b[2J", Phase: 3, Label: "f"},
	Started: Started{Seen: 1, Top: []Function{{"f", "o", 0.5}}},
}

func TestJSONHasOneKindsFieldsAndComesBack(t *testing.T) {
	const want = `{"v":1,"seq":7,"event":"phase_start","time":"2027-01-02T10:00:03.000Z","target":"a\n\u001b[2J","phase":3,"label":"f",` +
		`"seen":1,"similarity":0,"top":[{"function":"f","object":"o","share":0.5}]}`
	line, err := json.Marshal(start)
	if err != nil || string(line) != want {
		t.Fatalf("got %s, %v", line, err)
	}
	var back Event
	if err := json.Unmarshal(line, &back); err != nil || !reflect.DeepEqual(back, start) {
		t.Errorf("got %#v, %v", back, err)
	}
}

func TestTextIsOneHarmlessLine(t *testing.T) {
	if text := start.String(); strings.ContainsAny(text, "\n\x1b") || !strings.Contains(text, "phase 3") {
		t.Errorf("got %q", text)
	}
}

func BenchmarkJSON(b *testing.B) {
	for b.Loop() {
		line, err := json.Marshal(start)
		if err != nil || json.Unmarshal(line, new(Event)) != nil {
			b.Fatal(err)
		}
	}
}
