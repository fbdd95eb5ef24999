package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"phased/detector"
	"phased/internal/observer"
	"phased/internal/profile"
	"phased/internal/sink"
	"phased/internal/trace"
)

// recordingFlags say where to save a trace.
type recordingFlags struct {
	path  string
	force bool
}

func (f *recordingFlags) register(cmd *cobra.Command, name, short string) {
	cmd.Flags().StringVarP(&f.path, name, short, "", "save a trace in this `file`")
	cmd.Flags().BoolVar(&f.force, "force", false, "replace the trace's file if it exists")
}

// A recording is a trace on its way to a file. An earlier file is replaced, and a new one kept, only
// once sampling has begun.
type recording struct {
	*trace.Writer
	file   *os.File
	path   string
	failed func(error)
	unused bool // the file is ours, and holds nothing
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
	r := &recording{path: f.path, unused: true, failed: func(err error) {
		cancel(fmt.Errorf("cannot write the trace: %w: what was written before can be replayed", err))
	}}
	existing, err := os.Stat(f.path)
	switch {
	case f.path == "-" && sink.IsTerminal(os.Stdout):
		return nil, misusef("a trace is not text: send it to a file or a pipe")
	case f.path == "-":
		r.file, r.path, r.unused, err = os.Stdout, os.Stdout.Name(), false, nil
	case err == nil && !existing.Mode().IsRegular():
		r.file, err = os.OpenFile(f.path, os.O_WRONLY, 0)
		r.unused = false
	case err == nil && f.force:
		r.file, err = os.CreateTemp(filepath.Dir(f.path), ".phased-trace-")
	default:
		r.file, err = os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s exists: choose another name, or add --force to replace it", f.path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot save the trace: %w: give a file that you can write to", err)
	}
	r.Writer = trace.NewWriter(r.file, stored, r.failed)
	return r, nil
}

func (r *recording) Begin(h profile.Header) {
	r.unused = false
	if r.file.Name() != r.path {
		if err := os.Rename(r.file.Name(), r.path); err != nil {
			r.failed(err)
		}
	}
	r.Writer.Begin(h)
}

func (r *recording) close() error {
	switch {
	case r == nil:
		return nil
	case r.unused:
		return errors.Join(r.file.Close(), os.Remove(r.file.Name()))
	}
	return r.file.Close()
}
