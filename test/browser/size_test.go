package browser

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"phased/event"
	"phased/internal/profile/trace"
	"phased/word"
	"phased/word/profile"
)

// writeHour makes up an hour's trace at 400 samples a second: 60 phases in 1,800 visits, with 120,000 stacks of 20 frames.
func writeHour(t testing.TB, path string) {
	file, err := os.Create(path)
	check(t, err)
	w, methods, random := trace.NewWriter(file, trace.Context{Announced: true}, func(err error) { t.Fatal(err) }), new(word.Table), rand.New(rand.NewPCG(1, 2))
	var functions []uint16
	for range 6000 {
		functions = append(functions, methods.Number(word.Method{Function: fmt.Sprintf("server::module%x::handle%x", random.Uint32(), random.Uint32()), Object: "server"}))
	}
	epoch := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	announce := func(kind event.Kind, at time.Duration, phase int) {
		when := event.Time{Time: epoch.Add(at)}
		text, err := json.Marshal(event.Event{Common: event.Common{Kind: kind, Time: when, Since: when, Target: "server", Phase: phase, Label: fmt.Sprint("job", phase)}, Ended: event.Ended{DurationMS: 2000}})
		check(t, err)
		w.Event(text)
	}
	w.Begin(profile.Header{Epoch: epoch, Target: "server", Methods: methods})
	announce(event.Attach, 0, 0)
	const period, visit = 2500 * time.Microsecond, 2 * time.Second
	for start := time.Duration(0); start < time.Hour; start += visit {
		phase := 1 + random.IntN(60)
		announce(event.PhaseStart, start, phase)
		for at := start; at < start+visit; at += period {
			frames, path := make([]uint16, 20), random.IntN(1+random.IntN(2000))
			for depth := range frames {
				frames[len(frames)-1-depth] = functions[(phase*100+depth*997+path>>max(0, 17-depth)*31)%len(functions)]
			}
			leaf := word.New(frames[0], 0, false)
			w.Sample(&profile.Sample{Time: at, Period: period, At: leaf, Words: []word.Word{leaf}, Frames: frames, StackEnd: profile.Whole, Thread: profile.Thread{Name: "worker"}})
		}
		announce(event.PhaseEnd, start+visit, phase)
	}
	announce(event.Detach, time.Hour, 0)
	w.End(profile.Summary{Time: time.Hour, Reason: "duration"})
	check(t, file.Close())
}

func TestAnHourIsASmallPage(t *testing.T) {
	bed := newBed(t)
	writeHour(t, bed.Path("trace"))
	run(t, bed.Path("phased"), "report", bed.Path("trace"), "-o", bed.Path("page.html"))
	info, err := os.Stat(bed.Path("page.html"))
	if check(t, err); info.Size() > 5e6 {
		t.Errorf("it has %d bytes", info.Size())
	}
	browse(t, bed.Path("page.html")).holds(`$$("#summary tbody tr").length === 60 && $$("#flame g").length > 20`)
}

func BenchmarkAnHour(b *testing.B) {
	bed := newBed(b)
	page := bed.Path("page.html")
	writeHour(b, bed.Path("trace"))
	b.Run("write", func(b *testing.B) {
		for b.Loop() {
			run(b, bed.Path("phased"), "report", bed.Path("trace"), "-o", page)
		}
		info, err := os.Stat(page)
		check(b, err)
		b.ReportMetric(float64(info.Size())/1e6, "MB")
	})
	p := browse(b, page)
	b.Run("draw", func(b *testing.B) {
		for b.Loop() {
			check(b, chromedp.Do(p.ctx, chromedp.Reload()))
			p.holds(`document.body.ariaBusy === "false"`)
		}
	})
	b.Run("zoom", func(b *testing.B) {
		for from := 1; b.Loop(); from++ {
			p.holds(`(location.hash = "zoom=%[1]d-1800&range=%[1]d-1800", $("#matrix").dataset.range === "%[1]d-1800")`, from)
		}
	})
}
