package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"phased/detector"
	"phased/internal/observer"
	"phased/internal/outfile"
	"phased/internal/profile"
	"phased/internal/sink"
	"phased/internal/trace"
)

// recordingFlags say where to save a trace.
type recordingFlags struct {
	cmd   *cobra.Command
	path  string
	force bool
}

func (f *recordingFlags) register(cmd *cobra.Command, name, short string) {
	f.cmd = cmd
	cmd.Flags().StringVarP(&f.path, name, short, "", "save a trace in this `file`")
	cmd.Flags().BoolVar(&f.force, "force", false, "replace the trace's file if it exists")
}

// A recording is a trace on its way to a file. An earlier file is replaced, and a new one kept, only
// once sampling has worked.
type recording struct {
	*trace.Writer
	file           *outfile.File
	cancel         context.CancelCauseFunc
	began          time.Duration
	whole, failed  bool
	words, samples uint64
	announce       string // the path to name at the end, if any
	settled        bool   // the file is committed, or never will be
}

// open prepares a trace that only its owner can read, or returns nil if none is wanted. A failure to
// write it cancels with its cause.
func (f *recordingFlags) open(settings observer.Settings, known *detector.Library, cancel context.CancelCauseFunc) (*recording, error) {
	if f.path == "" {
		return nil, nil
	}
	var stored trace.Context
	var err error
	if stored.Settings, err = json.Marshal(settings); err == nil && known != nil {
		stored.Known, err = json.Marshal(known)
	}
	if err != nil {
		return nil, err
	}
	file, err := f.create()
	if err != nil {
		return nil, err
	}
	r := &recording{file: file, cancel: cancel}
	if f.cmd.Name() == "record" {
		r.announce = f.path
	}
	r.Writer = trace.NewWriter(file, stored, r.fail)
	return r, nil
}

func (f *recordingFlags) create() (*outfile.File, error) {
	claimFile(os.Stderr, "standard error")
	if f.cmd.Flags().NArg() > 0 {
		claimFile(os.Stdin, "the command's input")
		claimFile(os.Stdout, "the command's output")
	}
	if err := checkUnclaimed(f.path); err != nil {
		return nil, err
	}
	file, err := outfile.Create(f.path, outfile.Options{Keep: !f.force, Private: true})
	switch {
	case errors.Is(err, fs.ErrExist):
		return nil, fmt.Errorf("%s exists: choose another name, or add --force to replace it", f.path)
	case err != nil:
		return nil, fmt.Errorf("cannot save the trace: %w: give a new file that you can write to", err)
	case sink.IsTerminal(file.Target):
		return nil, errors.Join(misusef("a trace is not text: send it to a file or a pipe"), file.Close())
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

// Usage commits the trace of an idle target. A command that cannot be run has failed by then.
func (r *recording) Usage(u profile.Usage) {
	if r.Writer.Usage(u); u.Time-r.began > 500*time.Millisecond {
		r.commit()
	}
}

func (r *recording) End(s profile.Summary) {
	r.Writer.End(s)
	r.whole, r.samples = s.Reason != "error", s.Samples
}

// close keeps a trace with no samples only if its command, if it had one, could be run.
func (r *recording) close(ran bool) error {
	if r == nil {
		return nil
	}
	if r.whole && ran {
		r.commit()
	}
	err := r.file.Close()
	if err == nil && r.settled && !r.failed && r.announce != "" {
		warn(fmt.Errorf("recorded %d words in %d samples to %s", r.words, r.samples, r.announce))
	}
	return err
}
