package history

import (
	"encoding/json"
	"time"

	"phased/event"
	"phased/internal/profile/present"
	"phased/internal/profile/trace"
	"phased/word/profile"
)

const (
	// MaxUnsaved is how long a sample may wait to be saved, so that a kill loses under a second.
	MaxUnsaved = 900 * time.Millisecond
	// Each segment names its functions again, so a shorter one takes more room, and a longer one more time to search.
	segmentLength = 15 * time.Minute
	// While an instance does not run at all, there is nothing to lose.
	maxUnsavedAsleep = 10 * time.Second
	retryAfter       = time.Second
)

// A Recorder is the sink that keeps one instance's profile in a store. It does nothing while the store is off.
type Recorder struct {
	store    *Store
	settings json.RawMessage
	thinner  *thinner // nil to keep everything

	header  profile.Header // with the latest time and epoch
	present present.State
	number  int // of the next segment

	writer       *trace.Writer // nil between segments
	out          *fileWriter
	began, saved time.Time
	cpu          time.Duration // at the last reading
	hasRun       bool          // or had an event, since it was saved
}

// NewRecorder returns a recorder for an instance whose detector has the given settings. Unless it is to keep
// all the samples, it keeps an even part of them.
func (s *Store) NewRecorder(settings json.RawMessage, keepAll bool) *Recorder {
	r := &Recorder{store: s, settings: settings}
	if !keepAll {
		r.thinner = new(thinner)
	}
	return r
}

// IsOn reports whether the store is.
func (r *Recorder) IsOn() bool { return r.store.limit.Load() > 0 }

// Begin starts the first segment.
func (r *Recorder) Begin(h profile.Header) {
	if r.header = h; r.IsOn() {
		r.beginSegment(time.Now())
	}
}

func (r *Recorder) beginSegment(now time.Time) {
	context := trace.Context{Settings: r.settings, Announced: true, Segment: true}
	for _, e := range r.present.Events() {
		context.Present = append(context.Present, trace.Marshal(e))
	}
	h := r.header
	f := &file{segment: segment{h.Target, h.Epoch.Add(h.Time), h.PID, r.number}}
	r.out = &fileWriter{store: r.store, file: f}
	r.writer = trace.NewWriter(r.out, context, func(err error) { r.store.fail(f, err) })
	r.number, r.began, r.saved, r.hasRun = r.number+1, now, now, true
	r.store.recorders.Add(1)
	r.writer.Begin(h)
}

func (r *Recorder) endSegment() {
	r.writer.Flush()
	r.writer = nil
	r.store.recorders.Add(-1)
}

// Save writes what cannot wait until the next call, which comes by the given time. It also ends and begins segments.
func (r *Recorder) Save(now, next time.Time) {
	switch {
	case r.writer == nil:
		if r.IsOn() && now.Sub(r.began) >= retryAfter {
			r.beginSegment(now)
		}
	case !r.IsOn() || r.out.file.lost.Load():
		r.endSegment()
		r.number++
	case next.Sub(r.saved) <= MaxUnsaved, !r.hasRun && next.Sub(r.saved) <= maxUnsavedAsleep:
	case now.Sub(r.began) >= segmentLength || r.out.size >= r.store.segmentSize():
		r.endSegment()
		r.beginSegment(now)
	default:
		r.writer.Flush()
		r.saved, r.hasRun = now, false
	}
}

// Announce keeps an event.
func (r *Recorder) Announce(e *event.Event) {
	r.hasRun = true
	if r.present.Note(e); r.writer != nil {
		r.writer.Announce(e)
	}
}

// Sample keeps a sample.
func (r *Recorder) Sample(s *profile.Sample) {
	if r.header.Time, r.hasRun = s.Time, true; r.writer == nil {
		return
	}
	if weight := r.thinner.weigh(s.Time); weight > 0 {
		kept := *s
		kept.Period *= time.Duration(weight)
		r.writer.Sample(&kept)
	}
}

// Waits keeps a look.
func (r *Recorder) Waits(look *profile.Waits) {
	if r.header.Time = look.Time; r.writer != nil && r.thinner.keepsLook(look.Time) {
		r.writer.Waits(look)
	}
}

// Usage keeps a reading.
func (r *Recorder) Usage(u profile.Usage) {
	r.cpu, r.hasRun = u.CPU, r.hasRun || u.CPU != r.cpu
	if r.header.Time, r.header.Epoch = u.Time, u.Epoch; r.writer != nil {
		r.writer.Usage(u)
	}
}

// Gap keeps a gap.
func (r *Recorder) Gap(g profile.Gap) {
	if r.header.Time = g.Time; r.writer != nil {
		r.writer.Gap(g)
	}
}

// End ends the last segment.
func (r *Recorder) End(s profile.Summary) {
	if r.writer != nil {
		r.writer.End(s)
		r.endSegment()
	}
}
