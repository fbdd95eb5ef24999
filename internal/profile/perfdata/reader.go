// Package perfdata reads the files, the folders and the pipes that `perf record` writes.
package perfdata

import (
	"bufio"
	"errors"
	"io"

	"phased/internal/proc"
	"phased/word/profile"
)

// Transport is that of every profile in a perf.data file.
const Transport = "perf.data"

// Options say how to read a file.
type Options struct {
	PID     *int   // the one process to play; nil for all
	Sysroot string // where the recording machine's files are, if not at /
	Paths   bool   // fill in each sample's Path
	Warn    func(error)
	// OpenThreads opens the files that [ThreadFiles] names. It is called only if the header asks for them.
	OpenThreads func() ([]io.Reader, error)
}

type reader struct {
	options    Options
	events     events
	processes  processes
	hasThreads bool // the samples are in files of their own
	hasSamples bool
}

// Read plays each process of a perf.data file into a sink that open returns. The records are read from in, which
// must be at the start of the file. File mode also needs random access, which file provides.
func Read(in io.Reader, file io.ReaderAt, options Options, open func() (profile.Sink, error)) error {
	proc.ForbidCoreDumps()
	r := &reader{options: options, events: events{byID: map[uint64]*event{}}}
	r.processes = newProcesses(&r.events, options, open)
	defer r.processes.objects.Close()
	records, err := r.skipToRecords(bufio.NewReader(in), file)
	switch {
	case err != nil:
	case r.hasThreads:
		err = r.playThreads(records)
	default:
		err = r.play(records, 1, r.processes.handle)
	}
	if err == nil {
		err = r.events.check()
	}
	if err != nil {
		return err
	}
	return r.processes.finish()
}

func (r *reader) skipToRecords(in *bufio.Reader, file io.ReaderAt) (io.Reader, error) {
	start, _ := in.Peek(pipeHeaderSize)
	err := checkMagic(start)
	data := section{Offset: pipeHeaderSize}
	if err == nil && NeedsFile(start) {
		data, err = r.readHeader(file)
	}
	if err != nil {
		return nil, err
	}
	if _, err := io.CopyN(io.Discard, in, int64(data.Offset)); err != nil {
		return nil, errCutShort
	}
	if data.Size == 0 {
		return in, nil
	}
	return &sizedReader{io.LimitedReader{R: in, N: int64(data.Size)}}, nil
}

// A sizedReader reads a section, and reports damage if the file ends before the section does.
type sizedReader struct{ io.LimitedReader }

func (r *sizedReader) Read(p []byte) (int, error) {
	n, err := r.LimitedReader.Read(p)
	if errors.Is(err, io.EOF) && r.N > 0 {
		err = damageError{io.ErrUnexpectedEOF}
	}
	return n, err
}

// NeedsFile reports whether data with the given first bytes is in file mode, which cannot be read from a pipe.
func NeedsFile(start []byte) bool {
	return len(start) >= StartSize && order.Uint64(start[8:]) != pipeHeaderSize
}
