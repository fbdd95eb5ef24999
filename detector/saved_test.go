package detector

import (
	"encoding/json"
	"os"
	"testing"
	"time"
)

func restore(t *testing.T, text []byte) *simulation {
	s, known := simulate(t, DefaultMinPhase, 500), new(Library)
	if err := json.Unmarshal(text, known); err != nil {
		t.Fatal(err)
	}
	s.Use(known)
	return s
}

func TestSnapshotHasThePresentVisitAndSkipsIDs(t *testing.T) {
	s := simulate(t, DefaultMinPhase, 500)
	s.each(time.Second, loop(1), loop(0xfe), code(10))
	text, err := json.Marshal(s.known.Snapshot(10, s.Auto))
	if err != nil {
		t.Fatal(err)
	}
	s = restore(t, text)
	s.each(time.Second, code(10), loop(0xfe), loop(1), code(20))
	s.want(t, 3, 2, 1, 14)
}

// The file was written by the first release. It also pins the hashes of features.
func TestVersion1StillOpens(t *testing.T) {
	text, err := os.ReadFile("testdata/version1.phases.json")
	if err != nil {
		t.Fatal(err)
	}
	s := restore(t, text)
	s.each(time.Second, code(10), loop(0xfe), loop(1))
	s.want(t, 3, 2, 1)
}

func FuzzLibrary(f *testing.F) {
	f.Add([]byte(`{"version":1,"last_id":1,"phases":[{"id":1,"seen":1,"samples":9,"hot":[{"samples":1}],"features":[{"5":9}]}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if json.Unmarshal(text, new(Library)) != nil {
			return
		}
		s := restore(t, text)
		s.each(300*time.Millisecond, code(0), code(10))
		if _, err := json.Marshal(s.known); err != nil || len(s.changes) == 0 {
			t.Errorf("got %d changes and %v", len(s.changes), err)
		}
	})
}

func BenchmarkSave(b *testing.B) {
	s := simulate(b, DefaultMinPhase, 2000)
	for i := range uint16(maxPhases) {
		s.run(spread(400*i), time.Second)
	}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := json.Marshal(s.known.Snapshot(0)); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(len(s.known.phases)), "phases")
}
