package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"phased/detector"
	"phased/internal/output"
	"phased/internal/output/outfile"
	"phased/internal/proc/launch"
	"phased/internal/profile/trace"
	"phased/word/profile"
)

// A TraceFile says where to save a trace.
type TraceFile struct {
	Path  string // empty for none
	Force bool   // replace the file if it exists
	// Streams says that a command uses standard input and output, so the trace must not go to either.
	Streams bool
	// Saved, if set, is called once the whole trace has been written.
	Saved func(words, samples uint64)
}

// ErrTerminal is returned when the trace would be written to a terminal.
var ErrTerminal = errors.New("a trace is not text: send it to a file or a pipe")

// A recording is a sink that writes a trace to a file. The file is committed only once sampling has
// worked, so a failed start neither replaces an old file nor leaves a new one.
type recording struct {
	*trace.Writer
	file           *outfile.File
	cancel         context.CancelCauseFunc
	began          time.Duration
	whole, failed  bool
	words, samples uint64
	saved          func(words, samples uint64)
	settled        bool // the file is committed, or never will be
}

// open prepares a trace that only its owner can read, or returns nil if f has no path. If a write fails
// later, cancel is called with the error.
func (f TraceFile) open(settings Settings, known *detector.Library, cancel context.CancelCauseFunc) (*recording, error) {
	if f.Path == "" {
		return nil, nil
	}
	stored := trace.Context{Settings: settings.marshal(), Announced: known != nil} // an exact trace is recorded with no detector
	if known != nil {
		var err error
		if stored.Known, err = json.Marshal(known); err != nil {
			return nil, err
		}
	}
	file, err := f.create()
	if err != nil {
		return nil, err
	}
	r := &recording{file: file, cancel: cancel, saved: f.Saved}
	r.Writer = trace.NewWriter(file, stored, r.fail)
	return r, nil
}

// Copy saves the profile that play plays, with the events that a replay of it gives. The file is
// replaced only if all goes well.
func (f TraceFile) Copy(recorded trace.Context, adjust Adjustments, play func(profile.Sink) error) (err error) {
	settings, err := adjust.over(recorded)
	if err != nil {
		return err
	}
	file, err := f.create()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	var failure error
	w := trace.NewWriter(file, trace.Context{Settings: settings.marshal(), Known: recorded.Known, Announced: true}, func(err error) {
		failure = fmt.Errorf("cannot write the trace: %w", err)
	})
	var sink profile.Sink = w
	if adjust.Given || !recorded.Announced {
		session, err := Replay(recorded, adjust, w.Announce)
		if err != nil {
			return err
		}
		sink = profile.Tee{session, w}
	}
	if err := play(sink); err != nil || failure != nil {
		return errors.Join(err, failure)
	}
	return file.Commit()
}

func (f TraceFile) create() (*outfile.File, error) {
	output.ClaimFile(os.Stderr, "standard error")
	if f.Streams {
		output.ClaimFile(os.Stdin, "the command's input")
		output.ClaimFile(os.Stdout, "the command's output")
	}
	if err := output.CheckUnclaimed(f.Path); err != nil {
		return nil, err
	}
	file, err := outfile.Create(f.Path, outfile.Options{Keep: !f.Force, Private: true})
	switch {
	case errors.Is(err, fs.ErrExist):
		return nil, fmt.Errorf("%s exists: choose another name, or add --force to replace it", f.Path)
	case err != nil:
		return nil, fmt.Errorf("cannot save the trace: %w: give a new file that you can write to", err)
	case output.IsTerminal(file.Dest):
		return nil, errors.Join(ErrTerminal, file.Close())
	}
	return file, nil
}

func (r *recording) fail(err error) {
	if r.settled {
		err = fmt.Errorf("%w: what was written before can be replayed", err)
	}
	r.settled, r.failed = true, true
	r.cancel(fmt.Errorf("cannot write the trace: %w", err))
}

func (r *recording) commit() {
	if r.settled {
		return
	}
	if err := r.file.Commit(); err != nil {
		r.fail(err)
	}
	r.settled = true
}

func (r *recording) Sample(s *profile.Sample) {
	r.Writer.Sample(s)
	r.words += uint64(len(s.Words))
	r.commit()
}

func (r *recording) Begin(h profile.Header) {
	r.Writer.Begin(h)
	r.began = h.Time
}

// Usage commits the trace after half a second even without samples, since the instance may be idle.
// A command that cannot be run fails sooner than that.
func (r *recording) Usage(u profile.Usage) {
	if r.Writer.Usage(u); u.Time-r.began > 500*time.Millisecond {
		r.commit()
	}
}

func (r *recording) End(s profile.Summary) {
	r.Writer.End(s)
	r.whole, r.samples = s.Reason != "error", s.Samples
}

// close closes the file. A trace with no samples is kept only if it is complete and its command, if any, ran.
func (r *recording) close(command *launch.Command) error {
	if r == nil {
		return nil
	}
	if r.whole && (command == nil || command.Ran()) {
		r.commit()
	}
	err := r.file.Close()
	if err == nil && r.settled && !r.failed && r.saved != nil {
		r.saved(r.words, r.samples)
	}
	return err
}
