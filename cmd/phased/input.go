package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"phased/detector"
	"phased/event"
	"phased/internal/input"
	"phased/internal/observer"
	"phased/internal/profile"
	"phased/internal/progress"
	"phased/internal/sink"
	"phased/internal/trace"
)

// inputFlags say how to read a saved profile.
type inputFlags struct {
	input.Options
	cmd *cobra.Command
	pid int
}

func (f *inputFlags) register(cmd *cobra.Command) {
	f.cmd, f.Format, f.Warn, f.Progress = cmd, input.Auto, warn, progress.On(os.Stderr)
	cmd.Flags().IntVarP(&f.pid, "pid", "p", 0, "perf.data: take this process alone")
	cmd.Flags().StringVar(&f.Sysroot, "sysroot", "", "perf.data: the `folder` that holds the recording machine's programs")
	choice(cmd, &f.Format, "input", "the kind of file; raw words cannot be recognised", input.Auto, input.Trace, input.Perf, input.Words)
}

func (f *inputFlags) check(path string) error {
	if path == "-" && sink.IsTerminal(os.Stdin) {
		return misusef("standard input is a terminal: pipe a profile in, or give its file")
	}
	if f.cmd.Flags().Changed("pid") {
		f.PID = &f.pid
	}
	if info, err := os.Stat(f.Sysroot); f.Sysroot != "" && (err != nil || !info.IsDir()) {
		return misusef("--sysroot: %s is not a folder: give the one that stands for /", f.Sysroot)
	}
	return nil
}

func (f *inputFlags) play(ctx context.Context, path string, open input.Opener) error {
	if err := f.check(path); err != nil {
		return err
	}
	return input.Play(ctx, path, f.Options, open)
}

func (f *inputFlags) survey(ctx context.Context, path string, open input.Opener) (*input.Profile, profile.Sink, error) {
	if err := f.check(path); err != nil {
		return nil, nil, err
	}
	return input.Survey(ctx, path, f.Options, open)
}

// observe returns an observer for a saved profile: with the settings that it was recorded with, but
// for those that the flags change.
func (f *detectorFlags) observe(recorded trace.Context, send func(*event.Event)) (profile.Sink, error) {
	settings := observer.Defaults()
	if recorded.Settings != nil {
		if err := json.Unmarshal(recorded.Settings, &settings); err != nil {
			return nil, fmt.Errorf("its detector's settings are damaged: %w", err)
		}
	}
	settings, err := f.over(settings)
	if err != nil {
		return nil, err
	}
	known := new(detector.Library)
	if recorded.Known != nil {
		if err := json.Unmarshal(recorded.Known, known); err != nil {
			return nil, fmt.Errorf("its known phases are damaged: %w", err)
		}
	}
	return observer.New(settings, known, send), nil
}
