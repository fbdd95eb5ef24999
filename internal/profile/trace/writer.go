package trace

import (
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"io"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"phased/event"
	"phased/word"
	"phased/word/profile"
)

// A Writer is a [profile.Sink] that writes a trace.
type Writer struct {
	w       io.Writer
	context Context
	failed  func(error)
	broken  bool
	clock   func() time.Time // wall-clock time; the profile's own clock may run far slower

	methods *word.Table
	steps   []writtenStep // by id
	stepIDs map[stepKey]uint32
	roots   map[root]*definition
	nodes   map[nodeKey]*definition
	early   [][]byte     // events that came before the header
	named   []definition // by method number, with the number's version as id

	frame, generation uint32
	column            [columns][]byte
	out               []byte
	wordSteps         []profile.Step
	flushed           time.Time
	// These are reset in each frame, so that a frame can be read without the previous one.
	time, period, cpu time.Duration
	epoch             time.Time
	lastDefined       definedStep
	lastNode          uint32
	written           map[uint64]uint32 // the ids of stacks, by their [profile.Sample.StackID]
}

// These keys have no padding, which would make a map hash them field by field.
type (
	stepKey struct{ from, to, kind word.Word }
	nodeKey struct{ parent, method uint32 }
)

// A definition tracks when a step or a method was last defined in the file. It is written in the first two frames
// that use it, so that one damaged frame does not make others unreadable, and then every redefineAfter frames, so
// that a reader recovers from longer damage.
type definition struct {
	id, frame, written uint32
}

const redefineAfter = 64 // frames

// due reports whether the definition must be written in this frame, and if so counts it as written.
func (w *Writer) due(d *definition) bool {
	if d.written > 0 && (w.context.Segment || d.frame == w.frame || d.written > 1 && w.frame-d.frame < redefineAfter) {
		return false
	}
	d.frame = w.frame
	d.written++
	return true
}

type writtenStep struct {
	stepKey
	definition
}

type definedStep struct {
	id uint32
	profile.Step
}

// compressor is shared, since its tables are large and a daemon has a writer for each instance.
var compressor = sync.OnceValue(func() *zstd.Encoder {
	// The options are valid, so there is no error.
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true),
		zstd.WithWindowSize(frameSize), zstd.WithEncoderCRC(false), zstd.WithAllLitEntropyCompression(true), zstd.WithZeroFrames(false))
	return encoder
})

// NewWriter returns a writer. At the first error it calls failed, and writes no more.
func NewWriter(w io.Writer, context Context, failed func(error)) *Writer {
	return &Writer{w: w, context: context, failed: failed, clock: time.Now, stepIDs: map[stepKey]uint32{},
		roots: map[root]*definition{}, nodes: map[nodeKey]*definition{}, written: map[uint64]uint32{}}
}

// Begin writes the header at once.
func (w *Writer) Begin(h profile.Header) {
	w.methods = h.Methods
	w.out = append([]byte(Magic), version)
	for range 2 { // The header is written twice, in case one frame is damaged.
		w.setEpoch(h.Epoch)
		w.record(tagHeader, h.Time)
		w.json(header{[]byte(h.Target), h.PID, h.Container, h.Pod, h.Source, h.Transport, h.Runtimes, w.context})
		w.Flush()
	}
	for _, text := range w.early {
		w.Event(text)
	}
}

// Announce stores an event, so that every later release reads the same phases.
func (w *Writer) Announce(e *event.Event) { w.Event(Marshal(e)) }

// Marshal returns an event as a trace holds it.
func Marshal(e *event.Event) []byte {
	text, _ := json.Marshal(e) // an event holds nothing that JSON cannot
	return text
}

// Event adds an event that was announced, as JSON.
func (w *Writer) Event(text []byte) {
	if w.methods == nil {
		w.early = append(w.early, text)
	} else {
		w.sized(tagEvent, text)
	}
}

// makeRoom begins a new generation of ids if so many more steps or nodes would not fit.
func (w *Writer) makeRoom(steps, nodes int) {
	if len(w.steps)+steps > maxSteps || len(w.roots)+len(w.nodes)+nodes > maxNodes {
		w.Flush()
		w.steps = w.steps[:0]
		clear(w.stepIDs)
		clear(w.roots)
		clear(w.nodes)
		w.generation++
	}
}

// Sample adds a sample.
func (w *Writer) Sample(s *profile.Sample) {
	w.makeRoom(len(s.Path)+len(s.Words), maxDepth+1)
	if s.Period != w.period {
		w.period = s.Period
		w.tape(tagPeriod, uint64(s.Period))
	}
	w.column[stackColumn] = binary.AppendUvarint(w.column[stackColumn], uint64(w.stackOf(s)))
	switch {
	case s.Kernel:
		w.record(tagKernel, s.Time)
	case s.Directed && len(s.Path) == 0:
		w.wordSteps = w.wordSteps[:0]
		for _, each := range s.Words {
			w.wordSteps = append(w.wordSteps, profile.Step{From: each, To: each, Kind: word.Conditional})
		}
		w.path(tagWords, s, w.wordSteps)
	case s.Directed:
		w.path(tagDirected, s, s.Path)
	default:
		w.path(tagSite, s, []profile.Step{{From: s.Words[0], To: s.Words[0]}})
	}
	w.flushIfDue()
}

// Usage adds a reading of resource usage.
func (w *Writer) Usage(u profile.Usage) {
	w.setEpoch(u.Epoch)
	if d := u.Detail; d != nil {
		w.tape(tagDetail, uint64(d.User), uint64(d.Kernel), d.Faults, d.Switches, d.Instructions, d.Cycles)
		w.sized(tagResident, binary.AppendUvarint(nil, d.Resident))
	}
	w.record(tagUsage, u.Time)
	w.varint(timeColumn, int64((u.CPU-w.cpu)/profile.Resolution))
	w.cpu = u.CPU
	w.flushIfDue()
}

func (w *Writer) setEpoch(epoch time.Time) {
	if !epoch.Equal(w.epoch) {
		w.epoch = epoch
		w.tape(tagEpoch, uint64(epoch.UnixNano()))
	}
}

// Gap adds a gap.
func (w *Writer) Gap(g profile.Gap) {
	w.record(tagGap, g.Time)
	w.json(gap{g.Lost, g.Reason})
}

// End writes the summary and all that is left.
func (w *Writer) End(s profile.Summary) {
	stored := summary{Reason: s.Reason, Samples: s.Samples, BranchEntries: s.BranchEntries, Overhead: s.Overhead}
	for _, site := range s.Blacklist {
		w.defineMethod(site.At)
		stored.Blacklist = append(stored.Blacklist, blacklisted(site))
	}
	w.record(tagSummary, s.Time)
	w.json(stored)
	w.Flush()
}

func (w *Writer) record(tag byte, at time.Duration) {
	w.tape(tag)
	w.varint(timeColumn, int64((at-w.time)/profile.Resolution))
	w.time = at
}

func (w *Writer) tape(tag byte, values ...uint64) {
	w.column[tapeColumn] = append(w.column[tapeColumn], tag)
	for _, value := range values {
		w.column[tapeColumn] = binary.AppendUvarint(w.column[tapeColumn], value)
	}
}

func (w *Writer) text(text string) { w.column[tapeColumn] = appendText(w.column[tapeColumn], text) }

func appendText(to []byte, text string) []byte {
	return append(binary.AppendUvarint(to, uint64(len(text))), text...)
}

func (w *Writer) sized(tag byte, body []byte) {
	w.tape(tag)
	w.text(string(body))
}

func (w *Writer) json(value any) {
	text, _ := json.Marshal(value) // These types always marshal.
	w.text(string(text))
}

func (w *Writer) varint(column int, value int64) {
	w.column[column] = binary.AppendVarint(w.column[column], value)
}

func (w *Writer) flushIfDue() {
	if !w.context.Segment && w.clock().Sub(w.flushed) >= frameAge || len(w.column[stepColumn])+len(w.column[tapeColumn])+len(w.column[nodeColumn]) >= frameSize {
		w.Flush()
	}
}

// Flush writes what has been added, as one frame. Only a segment needs the call: other traces are flushed as they age.
func (w *Writer) Flush() {
	if len(w.column[tapeColumn]) == 0 {
		return
	}
	start := len(w.out)
	w.out = append(append(w.out, frameMark...), make([]byte, 8)...)
	w.out = binary.AppendUvarint(w.out, uint64(w.generation))
	for i, column := range w.column {
		packed := compressor().EncodeAll(column, nil)
		w.out = append(binary.AppendUvarint(w.out, uint64(len(packed))), packed...)
		w.column[i] = column[:0]
	}
	body := w.out[start+frameHeader:]
	order.PutUint32(w.out[start+len(frameMark):], uint32(len(body)))
	order.PutUint32(w.out[start+len(frameMark)+4:], crc32.Checksum(body, castagnoli))
	if !w.broken {
		if _, err := w.w.Write(w.out); err != nil {
			w.broken = true
			w.failed(err)
		}
	}
	w.out = w.out[:0]
	w.frame++
	w.lastNode = 0
	clear(w.written)
	w.flushed = w.clock()
	w.time, w.period, w.cpu, w.epoch, w.lastDefined = 0, 0, 0, time.Time{}, definedStep{}
}
