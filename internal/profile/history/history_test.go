package history

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"phased/event"
	"phased/internal/profile/cut"
	"phased/internal/profile/trace"
	"phased/test/smalldisk"
	"phased/word"
	"phased/word/profile"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// origin is when the made-up instances begin. It is in the past, as the times of their files are not.
var origin = time.Now().Add(-48 * time.Hour).Truncate(time.Second)

func second(n float64) time.Time {
	return origin.Add(time.Duration(n * float64(time.Second)).Round(time.Millisecond))
}

// An instance is a made-up program that changes phase every ten seconds, and runs the function that its phase is named after.
type instance struct {
	*Recorder
	common  event.Common
	methods word.Table
	random  *rand.Rand
	now     int // in seconds from the origin
	open    int
}

func attach(s *Store, target string, pid, at int) *instance {
	in := &instance{Recorder: s.NewRecorder(nil, true), common: event.Common{Target: target, PID: pid}, random: rand.New(rand.NewPCG(uint64(pid), 0)), now: at}
	in.announce(event.Attach, 0)
	in.Begin(profile.Header{Time: in.time(), Epoch: origin, Target: target, PID: pid, Methods: &in.methods})
	in.began, in.saved = second(float64(at)), second(float64(at))
	in.announce("steady", 0)
	return in
}

func (in *instance) time() time.Duration { return time.Duration(in.now) * time.Second }

func phaseAt(second int) int { return 1 + second/10%3 }

func (in *instance) announce(kind event.Kind, phase int) {
	e := &event.Event{Common: in.common}
	e.Kind, e.Phase, e.Time.Time, e.DurationMS = kind, phase, second(float64(in.now)), 10_000
	e.Since = e.Time
	in.Announce(e)
}

// run goes on for some seconds, and waits for the store after each.
func (in *instance) run(seconds, rate int) {
	for range seconds {
		if phase := phaseAt(in.now); phase != in.open {
			if in.open != 0 {
				in.announce(event.PhaseEnd, in.open)
			}
			in.open = phase
			in.announce(event.PhaseStart, phase)
		}
		for i := range rate {
			job := in.methods.Number(word.Method{Function: fmt.Sprint(in.open)})
			leaf := in.methods.Number(word.Method{Function: fmt.Sprint("leaf", in.random.IntN(500))})
			at := word.New(leaf, uint16(in.random.IntN(8)), true)
			offset := (time.Duration(i) * time.Second / time.Duration(rate)).Truncate(profile.Resolution)
			in.Sample(&profile.Sample{Time: in.time() + offset, At: at.WithTaken(false), Directed: true, Words: []word.Word{at}, Frames: []uint16{leaf, job}})
		}
		in.now++
		in.Usage(profile.Usage{Time: in.time(), Epoch: origin, CPU: in.time() / 2})
		in.Save(second(float64(in.now)), second(float64(in.now+1)))
		for in.store.queued.Load() > 0 {
			time.Sleep(10 * time.Microsecond)
		}
	}
}

// A listener checks that each sample has the function of its time.
type listener struct {
	profile.Discard
	t       testing.TB
	header  profile.Header
	samples int
	events  []event.Event
}

func (l *listener) Begin(h profile.Header) { l.header = h }

func (l *listener) Sample(s *profile.Sample) {
	l.samples++
	at := l.header.Epoch.Add(s.Time).Sub(origin)
	if job := l.header.Methods.Method(s.Frames[1]).Function; job != fmt.Sprint(phaseAt(int(at/time.Second))) || len(s.Words) != 1 || len(s.Path) != 0 {
		l.t.Fatalf("at %v the sample is %+v, in %s", at, s, job)
	}
}

func (l *listener) Event(text []byte) {
	var e event.Event
	check(l.t, json.Unmarshal(text, &e))
	l.events = append(l.events, e)
}

func (l *listener) kinds() (kinds string) {
	for _, e := range l.events {
		kinds += fmt.Sprint(e.Kind, e.Phase, " ")
	}
	return kinds
}

func between(since, until float64) cut.Range {
	return cut.Range{Since: cut.At(second(since)), Until: cut.At(second(until))}
}

func listen(t testing.TB, dir string, query Query) (*listener, []error) {
	t.Helper()
	var warnings []error
	s, err := Select(dir, query, func(err error) { warnings = append(warnings, err) })
	check(t, err)
	defer s.Close()
	l := &listener{t: t}
	check(t, s.PlayJoined(func(trace.Context) (profile.Sink, error) { return l, nil }))
	return l, warnings
}

func newStore(t testing.TB, dir string, limit Size, warn func(error)) *Store {
	if warn == nil {
		warn = func(err error) { t.Error(err) }
	}
	s := NewStore(dir, warn)
	check(t, s.SetLimit(limit))
	return s
}

func usage(t *testing.T, dir string) (used int64) {
	entries, err := os.ReadDir(folderIn(dir))
	check(t, err)
	for _, entry := range entries {
		info, err := entry.Info()
		check(t, err)
		used += (info.Size() + 4095) &^ 4095
	}
	return used
}

func TestAnyCutHasItsSamplesAndPhases(t *testing.T) {
	dir := t.TempDir()
	s := newStore(t, dir, 1<<20, nil)
	s.recorders.Add(10) // for short segments
	attach(s, "a/b", 7, 0).run(300, 20)
	check(t, s.Close())
	if segments, _ := list(folderIn(dir)); len(segments) < 4 {
		t.Fatalf("there are only %d segments", len(segments))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		from := random.IntN(290)
		to := from + 1 + random.IntN(299-from)
		l, warnings := listen(t, dir, Query{Target: "a/b", Range: between(float64(from)+0.01, float64(to)+0.01)})
		want, length := "attach0 steady0 ", int64(0)
		for at := from / 10 * 10; at <= to; at += 10 {
			want += fmt.Sprintf("phase_start%d phase_end%[1]d ", phaseAt(at))
		}
		for _, e := range l.events {
			length += e.DurationMS
		}
		if l.kinds() != want+"detach0 " || l.samples != 20*(to-from) || length != int64(to-from)*1000 || warnings != nil {
			t.Fatalf("from %d to %d there are %d samples and %d ms of phases, %v: %s", from, to, l.samples, length, warnings, l.kinds())
		}
	}
}

func TestBusyTargetLeavesTheQuietOneAndTheLimit(t *testing.T) {
	const limit = 300_000
	dir := t.TempDir()
	for restart := range 2 {
		s := newStore(t, dir, limit, nil)
		quiet, busy := attach(s, "quiet", 1, 200*restart), attach(s, "busy", 2, 200*restart)
		for range 200 {
			quiet.run(1, 1)
			if busy.run(1, 500); usage(t, dir) > limit {
				t.Fatalf("%d bytes are used", usage(t, dir))
			}
		}
		check(t, s.Close())
	}
	if l, _ := listen(t, dir, Query{Target: "quiet"}); l.samples != 400 {
		t.Errorf("the quiet target has %d samples", l.samples)
	}
	l, _ := listen(t, dir, Query{Target: "busy"})
	if first, last := l.events[0], l.events[len(l.events)-1]; !first.Replayed || last.Time.Before(second(400)) || l.samples < 5000 {
		t.Errorf("the busy target has %d samples, from %v to %v", l.samples, first, last)
	}
	s := newStore(t, dir, leastSize, nil)
	if check(t, s.Close()); usage(t, dir) > leastSize {
		t.Errorf("a lower limit leaves %d bytes", usage(t, dir))
	}
}

func TestRunsAreJoinedUnlessTheyOverlap(t *testing.T) {
	dir := t.TempDir()
	s := newStore(t, dir, 1<<20, nil)
	for pid, run := range map[int]struct{ start, rate int }{1: {0, 50}, 2: {100, 50}, 3: {102, 5}} {
		in := attach(s, "app", pid, run.start)
		in.run(10, run.rate)
		check(t, os.Chtimes(filepath.Join(folderIn(dir), in.out.file.name()), time.Time{}, second(float64(in.now))))
	}
	check(t, s.Close())
	l, warnings := listen(t, dir, Query{Target: "app"})
	if want := "attach0 steady0 phase_start1 phase_end1 detach0 attach0 steady0 phase_start2 phase_end2 detach0 "; l.kinds() != want || l.samples != 1000 || !strings.Contains(fmt.Sprint(warnings), "[3]") {
		t.Errorf("there are %d samples, %v: %s", l.samples, warnings, l.kinds())
	}
	if l, _ := listen(t, dir, Query{Target: "app", PID: new(3)}); l.samples != 50 {
		t.Errorf("pid 3 has %d samples", l.samples)
	}
}

func TestDamageCostsOneSegment(t *testing.T) {
	dir := t.TempDir()
	s := newStore(t, dir, 1<<20, nil)
	s.recorders.Add(10)
	attach(s, "app", 1, 0).run(200, 20)
	check(t, s.Close())
	segments, _ := list(folderIn(dir))
	path := filepath.Join(folderIn(dir), segments[1].name())
	whole, err := os.ReadFile(path)
	check(t, err)
	least := 20 * (200 - int(segments[2].start.Sub(segments[1].start).Seconds()))
	for at := 0; at < len(whole); at += 397 {
		damaged := slices.Clone(whole)
		damaged[at] ^= 0xff
		for _, text := range [][]byte{damaged, whole[:at]} {
			check(t, os.WriteFile(path, text, 0o600))
			if l, _ := listen(t, dir, Query{Target: "app"}); l.samples < least {
				t.Fatalf("damage at %d leaves %d samples", at, l.samples)
			}
		}
	}
}

func TestFullDiskCostsOnlyItsOwnTime(t *testing.T) {
	disk := smalldisk.New(t)
	var warnings atomic.Int32
	s := newStore(t, disk.Path, 1<<20, func(error) { warnings.Add(1) })
	in := attach(s, "app", 1, 0)
	in.run(300, 200)
	check(t, os.WriteFile(filepath.Join(disk.Path, "undo.json"), []byte("{}"), 0o600)) // the history has left room
	disk.Fill()
	in.run(60, 200)
	disk.Empty()
	in.run(12, 200)
	check(t, s.Close())
	if l, _ := listen(t, disk.Path, Query{Target: "app", Range: between(362, 400)}); l.samples != 2000 || warnings.Load() == 0 {
		t.Errorf("afterwards there are %d samples, with %d warnings", l.samples, warnings.Load())
	}
}

func TestStalledDiskDoesNotBlock(t *testing.T) {
	dir := t.TempDir()
	var warning error
	s := newStore(t, dir, 10<<20, func(err error) { warning = err })
	s.mutex.Lock() // as a write that does not return would
	in := attach(s, "app", 1, 0)
	for range 2 * maxQueuedFrames {
		in.now++
		in.Usage(profile.Usage{Time: in.time(), Epoch: origin, CPU: in.time()})
		in.Save(second(float64(in.now)), second(float64(in.now+1)))
	}
	for s.mutex.Unlock(); s.queued.Load() > 0; {
		time.Sleep(time.Millisecond)
	}
	in.run(20, 10)
	check(t, s.Close())
	if l, _ := listen(t, dir, Query{Target: "app", Range: between(float64(in.now-10), float64(in.now))}); l.samples != 100 || !strings.Contains(fmt.Sprint(warning), "too slow") {
		t.Errorf("afterwards there are %d samples, with the warning %v", l.samples, warning)
	}
}

func TestThinningKeepsTheWeight(t *testing.T) {
	var thin thinner
	kept, weight := 0, 0
	for i := range 100_000 {
		if w := thin.weigh(time.Duration(i) * time.Millisecond); w > 0 {
			kept, weight = kept+1, weight+w
		}
	}
	if kept > 1000+100*keptSamples || kept < 80*keptSamples || weight < 99_900 {
		t.Errorf("%d are kept, and stand for %d", kept, weight)
	}
}

// BenchmarkTenMinutesOfADay finds and plays ten minutes.
func BenchmarkTenMinutesOfADay(b *testing.B) {
	dir := b.TempDir()
	s := newStore(b, dir, 500e6, nil)
	attach(s, "app", 1, 0).run(24*3600, keptSamples)
	check(b, s.Close())
	for b.Loop() {
		listen(b, dir, Query{Target: "app", Range: between(3*3600+500, 3*3600+1100)})
	}
}
