package perfdata

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sys/unix"
)

// These are the types of record that perf adds to the kernel's.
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
	maxWindow  = 128 << 20 // the window of zstd's highest level
	maxWindows = 1 << 30   // the sum of the windows of all the files in a folder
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

// A damageError is a fault in a file's records, after which no further record can be found.
type damageError struct{ error }

// A stream is the records of one file.
type stream struct {
	*reader
	sorter     sorter
	window     uint64
	out        handler
	outer      *bufio.Reader
	compressed []byte // what is left of the latest compressed record
	ended      error  // why reading the outer records ended
}

// play passes the records of in to out, in order of time. files is the number of files being read at once, which
// share the memory for sorting and decompressing.
func (r *reader) play(in io.Reader, files int, out handler) error {
	s := &stream{
		reader: r, out: out, outer: bufio.NewReaderSize(in, bufferSize),
		sorter: sorter{limit: maxHeld / files}, window: uint64(min(maxWindow, maxWindows/files)),
	}
	err := s.readRecords()
	var fault damageError
	if errors.As(err, &fault) {
		if errors.Is(fault.error, io.ErrUnexpectedEOF) {
			fault.error = errors.New("the file is cut short")
		}
		r.options.Warn(fmt.Errorf("%w: all that came before was read", fault.error))
	} else if err != nil {
		return err
	}
	return s.sorter.flushAll(out)
}

// readRecords reads to the end of the file. The bodies of the compressed (outer) records form one zstd stream of
// inner records, so after the first compressed record the decompressor drives the reading.
func (s *stream) readRecords() error {
	if s.ended = s.handleUntilCompressed(); s.ended != nil {
		return ignoreEOF(s.ended)
	}
	decompressor, err := zstd.NewReader(compressedReader{s}, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(s.window))
	if err != nil {
		return err
	}
	defer decompressor.Close()
	for inner := bufio.NewReaderSize(decompressor, bufferSize); ; {
		h, body, err := nextRecord(inner)
		switch {
		case err == nil:
			if err := s.handle(h, body); err != nil {
				return err
			}
		case s.ended != nil: // perf never closes its zstd frame
			return ignoreEOF(s.ended)
		case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
			return errors.New("it takes too much memory to decompress: record with a lower level of -z")
		case errors.As(err, new(damageError)):
			return err
		default:
			return damageError{fmt.Errorf("a compressed record is damaged (%w)", err)}
		}
	}
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

type compressedReader struct{ *stream }

func (s compressedReader) Read(p []byte) (int, error) {
	if len(s.compressed) == 0 && s.ended == nil {
		s.ended = s.handleUntilCompressed()
	}
	if s.ended != nil {
		return 0, s.ended
	}
	n := copy(p, s.compressed)
	s.compressed = s.compressed[n:]
	return n, nil
}

// handleUntilCompressed handles the outer records up to the next that has compressed data.
func (s *stream) handleUntilCompressed() error {
	for len(s.compressed) == 0 {
		h, body, err := nextRecord(s.outer)
		switch {
		case err != nil:
		case h.kind == recordZstd:
			s.compressed = body
		case len(body) < 4:
			err = s.handle(h, body)
		case h.kind == recordZstd2 && len(body) >= 8:
			s.compressed = body[8:][:min(order.Uint64(body), uint64(len(body)-8))]
		case h.kind == recordTracing: // This record and recordAux are followed by data that their size leaves out.
			_, err = s.outer.Discard(int(order.Uint32(body)))
		case h.kind == recordAux && len(body) >= 8:
			_, err = s.outer.Discard(int(order.Uint64(body) % (1 << 62)))
		default:
			err = s.handle(h, body)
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
			return h, nil, damageError{errors.New("a record is damaged")}
		}
		raw, err = in.Peek(h.size)
	}
	if errors.Is(err, io.EOF) {
		err = damageError{io.ErrUnexpectedEOF}
	}
	if err != nil {
		return h, nil, err
	}
	_, err = in.Discard(h.size)
	return h, raw[headerSize:], err
}

func (s *stream) handle(h header, body []byte) error {
	switch {
	case h.kind == recordAttr && len(body) >= 8:
		size := min(int(order.Uint32(body[4:])), len(body))
		return s.events.add(body[:size], body[size:])
	case h.kind == recordBuildID:
		s.processes.noteBuildID(h.misc, body)
	case h.kind == recordFeature && len(body) >= 8 && order.Uint64(body) == featureEventDesc:
		s.events.noteNames(body[8:])
	case h.kind == recordFeature && len(body) >= 8 && order.Uint64(body) == featureClockData:
		s.processes.noteClock(body[8:])
	case h.kind == recordRound && !s.events.backward:
		return s.sorter.endRound(s.out)
	case h.kind < firstUserRecord && len(s.events.all) > 0:
		s.hasSamples = s.hasSamples || h.kind == unix.PERF_RECORD_SAMPLE
		e := s.events.of(h.kind, body)
		if (h.kind == unix.PERF_RECORD_SAMPLE || h.kind == unix.PERF_RECORD_LOST_SAMPLES) && !s.events.plays(e) {
			return s.events.check()
		}
		return s.sorter.add(e, h, body, s.out)
	}
	return nil
}
