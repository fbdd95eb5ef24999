// Package perfdata reads the files and the pipes that `perf record` writes.
package perfdata

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"

	"phased/internal/object"
	"phased/internal/profile"
)

// Options say how to read a file.
type Options struct {
	PID     *int   // the one process to play; nil for all
	Sysroot string // where the recording machine's files are, if not at /
	Paths   bool   // fill in each sample's Path
	Warn    func(error)
}

// The records that perf itself adds to the kernel's.
const (
	firstUserRecord = 64
	recordAttr      = 64
	recordTracing   = 66
	recordBuildID   = 67
	recordRound     = 68
	recordAux       = 71
	recordFeature   = 80
	recordZstd      = 81
	recordZstd2     = 83
)

const (
	headerSize = 8
	bufferSize = 128 << 10 // holds the longest record
	maxWindow  = 128 << 20 // of zstd's highest level
)

// header is struct perf_event_header.
type header struct {
	kind uint32
	misc uint16
	size int
}

func headerOf(raw []byte) header {
	return header{order.Uint32(raw), order.Uint16(raw[4:]), int(order.Uint16(raw[6:]))}
}

// damage is a fault in the records, after which no more can be found.
type damage struct{ error }

type reader struct {
	options   Options
	events    events
	sorter    sorter
	processes processes
	outer     *bufio.Reader
	packed    []byte // what is left of the latest compressed record
	ended     error  // why the outer records did
}

// Read plays each process of a perf.data file into a sink from open. In is the file from its start.
// File mode also needs random access, which file gives.
func Read(in io.Reader, file io.ReaderAt, options Options, open func() (profile.Sink, error)) error {
	r := &reader{options: options, outer: bufio.NewReaderSize(in, bufferSize)}
	r.processes = newProcesses(&r.events, options, object.NewCache(), open)
	defer r.processes.objects.Close()
	start, _ := r.outer.Peek(pipeHeaderSize)
	if err := checkMagic(start); err != nil {
		return err
	}
	data := section{Offset: pipeHeaderSize, Size: 1 << 61}
	if NeedsFile(start) {
		var err error
		if data, err = r.readHeader(file); err != nil {
			return err
		}
	}
	if _, err := io.CopyN(io.Discard, r.outer, int64(data.Offset)); err != nil {
		return errCutShort
	}
	records := &io.LimitedReader{R: r.outer, N: int64(data.Size)}
	r.outer = bufio.NewReaderSize(records, bufferSize)
	err := r.readRecords()
	if err == nil && records.N > 0 && data.Size < 1<<61 {
		err = damage{io.ErrUnexpectedEOF}
	}
	return r.finish(err)
}

// NeedsFile reports whether data that starts so is in file mode, which cannot be read from a pipe.
func NeedsFile(start []byte) bool {
	return len(start) >= StartSize && order.Uint64(start[8:]) != pipeHeaderSize
}

func (r *reader) finish(err error) error {
	var fault damage
	if errors.As(err, &fault) {
		if errors.Is(fault.error, io.ErrUnexpectedEOF) {
			fault.error = errors.New("the file is cut short")
		}
		r.options.Warn(fmt.Errorf("%w: all that came before was read", fault.error))
	} else if err != nil {
		return err
	}
	if err := r.sorter.flushAll(r.processes.handle); err != nil {
		return err
	}
	return r.processes.finish()
}

// readRecords reads to the end. Compressed records together make one zstd stream of further records,
// so from the first of them on it is the decompressor that pulls the outer ones.
func (r *reader) readRecords() error {
	if r.ended = r.handleUntilPacked(); r.ended != nil {
		return ignoreEOF(r.ended)
	}
	unpacker, err := zstd.NewReader(packedReader{r}, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return err
	}
	defer unpacker.Close()
	for inner := bufio.NewReaderSize(unpacker, bufferSize); ; {
		h, body, err := nextRecord(inner)
		switch {
		case err == nil:
			if err := r.handle(h, body); err != nil {
				return err
			}
		case r.ended != nil: // perf never closes its zstd frame
			return ignoreEOF(r.ended)
		case errors.As(err, new(damage)):
			return err
		default:
			return damage{fmt.Errorf("a compressed record is damaged (%w)", err)}
		}
	}
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

type packedReader struct{ *reader }

func (r packedReader) Read(p []byte) (int, error) {
	if len(r.packed) == 0 && r.ended == nil {
		r.ended = r.handleUntilPacked()
	}
	if r.ended != nil {
		return 0, r.ended
	}
	n := copy(p, r.packed)
	r.packed = r.packed[n:]
	return n, nil
}

// handleUntilPacked handles the outer records up to the next that has compressed data.
func (r *reader) handleUntilPacked() error {
	for len(r.packed) == 0 {
		h, body, err := nextRecord(r.outer)
		switch {
		case err != nil:
		case h.kind == recordZstd:
			r.packed = body
		case len(body) < 4:
			err = r.handle(h, body)
		case h.kind == recordZstd2 && len(body) >= 8:
			r.packed = body[8:][:min(order.Uint64(body), uint64(len(body)-8))]
		case h.kind == recordTracing: // these two are followed by data that their size leaves out
			_, err = r.outer.Discard(int(order.Uint32(body)))
		case h.kind == recordAux && len(body) >= 8:
			_, err = r.outer.Discard(int(order.Uint64(body) % (1 << 62)))
		default:
			err = r.handle(h, body)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// nextRecord returns a record, whose body is valid until the next read.
func nextRecord(in *bufio.Reader) (header, []byte, error) {
	raw, err := in.Peek(headerSize)
	if len(raw) == 0 {
		return header{}, nil, err
	}
	var h header
	if err == nil {
		if h = headerOf(raw); h.size < headerSize {
			return h, nil, damage{errors.New("a record is damaged")}
		}
		raw, err = in.Peek(h.size)
	}
	if errors.Is(err, io.EOF) {
		err = damage{io.ErrUnexpectedEOF}
	}
	if err != nil {
		return h, nil, err
	}
	_, err = in.Discard(h.size)
	return h, raw[headerSize:], err
}

func (r *reader) handle(h header, body []byte) error {
	switch {
	case h.kind == recordAttr && len(body) >= 8:
		size := min(int(order.Uint32(body[4:])), len(body))
		return r.events.add(body[:size], body[size:])
	case h.kind == recordBuildID:
		r.processes.noteBuildID(h.misc, body)
	case h.kind == recordFeature && len(body) >= 8 && order.Uint64(body) == featureClockData:
		r.processes.noteClock(body[8:])
	case h.kind == recordRound:
		return r.sorter.endRound(r.processes.handle)
	case h.kind < firstUserRecord && r.events.first != nil:
		return r.sorter.add(r.events.of(h.kind, body), h, body, r.processes.handle)
	}
	return nil
}
