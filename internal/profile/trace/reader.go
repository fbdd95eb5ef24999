package trace

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/klauspost/compress/zstd"

	"phased/internal/field"
	"phased/word"
	"phased/word/profile"
)

// maxPath bounds the steps of one sample.
const maxPath = 1 << 16

var errMalformed = errors.New("a frame is malformed")

// ErrCutShort is in the warning for a trace that has no end, and in the error for one that has not even a frame.
var ErrCutShort = errors.New("the trace is cut short")

// Truncated is the reason with which such a trace ends.
const Truncated = "truncated"

// An Opener returns the sink for one instance's profile, given the context of its recording.
type Opener = func(Context) (profile.Sink, error)

// A reader plays a trace into a sink.
type reader struct {
	open Opener
	warn func(error)
	sink profile.Sink // nil until the header has been read

	methods    *word.Table
	lastMethod word.Method
	steps      []knownStep
	nodes      []knownNode
	listed     stackList
	version    byte
	generation uint64
	now        time.Duration
	epoch      time.Time
	sample     profile.Sample
	samples    uint64
	unreadable uint64 // samples whose steps were defined in frames that are lost
	ended      bool
	wasDamaged bool
	segment    bool
	namesLost  bool // a segment is damaged, and will not define again what was lost
}

type knownStep struct {
	profile.Step
	known bool
	words uint8 // 1 if it gives a word
}

// Read plays a trace into the sink that open returns. If the file is damaged or truncated, it plays the intact
// frames and calls warn.
func Read(in io.Reader, open Opener, warn func(error)) error {
	return ReadWith(new(word.Table), in, open, warn)
}

// ReadWith is like [Read], but defines the methods in the given table, so that one sink can take several traces.
func ReadWith(methods *word.Table, in io.Reader, open Opener, warn func(error)) error {
	buffered := bufio.NewReaderSize(in, 64<<10)
	var start [len(Magic) + 1]byte
	if _, err := io.ReadFull(buffered, start[:]); err != nil || string(start[:len(Magic)]) != Magic {
		return errors.New("it does not begin as a trace does")
	}
	if found := start[len(Magic)]; found == 0 || found > version {
		return fmt.Errorf("it is a trace of version %d, and this phased reads up to version %d: upgrade phased", found, version)
	}
	decompressor, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxFrame))
	if err != nil {
		return err
	}
	defer decompressor.Close()
	r := &reader{open: open, warn: warn, methods: methods, version: start[len(Magic)]}
	return r.play(&frameReader{in: buffered, decompressor: decompressor})
}

func (r *reader) play(frames *frameReader) error {
	for !r.ended && !isSatisfied(r.sink) {
		f, err := frames.next()
		if errors.Is(err, io.EOF) {
			return r.endEarly()
		}
		if err != nil {
			return err
		}
		if frames.skipped > 0 {
			r.damaged(fmt.Errorf("%d bytes of the trace are damaged", frames.skipped))
			frames.skipped = 0
		}
		if err := r.playFrame(f); errors.Is(err, errMalformed) {
			r.damaged(err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// isSatisfied reports whether a sink has a method Satisfied, and says by it that it needs no more, not even an end.
func isSatisfied(sink profile.Sink) bool {
	s, ok := sink.(interface{ Satisfied() bool })
	return ok && s.Satisfied()
}

func (r *reader) damaged(cause error) {
	r.warn(fmt.Errorf("%w: going on with what is whole", cause))
	if r.wasDamaged = true; r.sink != nil {
		r.unreadable++
		r.namesLost = r.segment
	}
}

func (r *reader) reportDamage() {
	if r.unreadable > 0 {
		r.sink.Gap(profile.Gap{Time: r.now, Lost: r.unreadable, Reason: profile.Damaged})
		r.unreadable = 0
	}
}

func (r *reader) endEarly() error {
	if r.sink == nil {
		return fmt.Errorf("%w before its first whole frame: record it again", ErrCutShort)
	}
	r.warn(fmt.Errorf("%w, as when the recorder is killed or the disk fills: all that is whole was read", ErrCutShort))
	r.reportDamage()
	r.sink.End(profile.Summary{Time: r.now, Reason: Truncated, Samples: r.samples})
	return nil
}

// A frameState holds the decoder's values that start from zero in each frame.
type frameState struct {
	*frame
	time, cpu time.Duration
	detail    *profile.Detail
}

func (r *reader) playFrame(f *frame) error {
	if f.generation != r.generation {
		r.steps, r.nodes, r.generation = r.steps[:0], r.nodes[:0], f.generation
	}
	if err := cmp.Or(r.defineSteps(&f.column[defineColumn]), r.defineNodes(&f.column[nodeColumn])); err != nil {
		return err
	}
	r.sample.Period = 0
	state := frameState{frame: f}
	for tape := &f.column[tapeColumn]; len(tape.Rest) > 0 && !r.ended; {
		if err := r.playRecord(tape.Uvarint(), tape, &state); err != nil {
			return err
		}
		if tape.Short || f.column[timeColumn].Short || f.column[stepColumn].Short {
			return errMalformed
		}
	}
	return nil
}

func (r *reader) playRecord(tag uint64, tape *field.Cursor, f *frameState) error {
	switch tag {
	case tagRoot:
		return r.defineRoot(&field.Cursor{Rest: tape.Sized()})
	case tagEvent:
		if text := tape.Sized(); r.sink != nil {
			r.reportDamage()
			profile.SendEvent(r.sink, text)
		}
	case tagWaits:
		return r.playWaits(&field.Cursor{Rest: tape.Sized()}, f)
	case tagResident:
		if c := (field.Cursor{Rest: tape.Sized()}); f.detail != nil {
			f.detail.Resident = c.Uvarint()
		}
	case tagPeriod:
		r.sample.Period = time.Duration(tape.Uvarint())
	case tagEpoch:
		r.epoch = time.Unix(0, int64(tape.Uvarint()))
	case tagDetail:
		f.detail = &profile.Detail{
			User: time.Duration(tape.Uvarint()), Kernel: time.Duration(tape.Uvarint()),
			Faults: tape.Uvarint(), Switches: tape.Uvarint(), Instructions: tape.Uvarint(), Cycles: tape.Uvarint(),
		}
	case tagMethod:
		r.defineMethod(tape)
	default:
		if tag >= firstSizedTag {
			tape.Sized()
			break
		}
		f.time += time.Duration(f.column[timeColumn].Varint()) * profile.Resolution
		r.now = max(r.now, f.time)
		return r.playTimed(tag, tape, f)
	}
	return nil
}

func (r *reader) playTimed(tag uint64, tape *field.Cursor, f *frameState) error {
	if tag == tagHeader || r.sink == nil {
		if err := r.begin(tag, tape); err != nil || tag == tagHeader {
			return err
		}
	}
	switch tag {
	case tagDirected, tagWords, tagSite, tagKernel:
		return r.playSample(tag, f)
	case tagUsage:
		f.cpu += time.Duration(f.column[timeColumn].Varint()) * profile.Resolution
		r.sink.Usage(profile.Usage{Time: r.now, Epoch: r.epoch, CPU: f.cpu, Detail: f.detail})
		f.detail = nil
	case tagGap:
		var g gap
		if json.Unmarshal(tape.Sized(), &g) != nil {
			return errMalformed
		}
		r.sink.Gap(profile.Gap{Time: r.now, Lost: g.Lost, Reason: g.Reason})
	case tagSummary:
		return r.end(tape)
	default:
		return errMalformed
	}
	return nil
}

// begin opens the sink at the first header. If both copies of the header are lost, it uses a default one.
func (r *reader) begin(tag uint64, tape *field.Cursor) (err error) {
	h := header{Target: []byte("unknown"), Source: profile.Words, Transport: "trace"}
	if tag == tagHeader && json.Unmarshal(tape.Sized(), &h) != nil {
		return errMalformed
	}
	if r.sink != nil {
		return nil
	}
	r.segment = h.Segment
	if r.sink, err = r.open(h.Context); err == nil {
		r.sink.Begin(profile.Header{
			Time: r.now, Epoch: r.epoch, Target: string(h.Target), PID: h.PID, Container: h.Container, Pod: h.Pod,
			Source: h.Source, Transport: h.Transport, Runtimes: h.Runtimes, Methods: r.methods,
		})
	}
	return err
}

func (r *reader) end(tape *field.Cursor) error {
	var stored summary
	if json.Unmarshal(tape.Sized(), &stored) != nil {
		return errMalformed
	}
	s := profile.Summary{Time: r.now, Reason: stored.Reason, Samples: stored.Samples, BranchEntries: stored.BranchEntries, Overhead: stored.Overhead}
	for _, site := range stored.Blacklist {
		s.Blacklist = append(s.Blacklist, profile.Blacklisted(site))
	}
	r.reportDamage()
	r.sink.End(s)
	r.ended = true
	return nil
}
