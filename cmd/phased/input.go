package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"phased/internal/output"
	"phased/internal/profile/input"
	"phased/internal/ui"
	"phased/word/profile"
)

// inputFlags say how to read a saved profile.
type inputFlags struct {
	input.Options
	cmd *cobra.Command
	pid int
}

func (f *inputFlags) register(cmd *cobra.Command) {
	f.cmd, f.Format, f.Warn, f.Progress = cmd, input.Auto, warn, ui.NewProgress(os.Stderr)
	cmd.Flags().IntVarP(&f.pid, "pid", "p", 0, "perf.data: take this process alone")
	cmd.Flags().StringVar(&f.Sysroot, "sysroot", "", "perf.data: the `folder` that holds the recording machine's programs")
	choice(cmd, &f.Format, "input", "the kind of file; raw words cannot be recognised", input.Auto, input.Trace, input.Perf, input.Words)
}

func (f *inputFlags) check(path string) error {
	if path == "-" && output.IsTerminal(os.Stdin) {
		return misusef("standard input is a terminal: pipe a profile in, or give its file")
	}
	output.Claim("the profile that is being read", input.Files(path)...)
	if f.cmd.Flags().Changed("pid") {
		f.PID = &f.pid
	}
	if info, err := os.Stat(f.Sysroot); f.Sysroot != "" && (err != nil || !info.IsDir()) {
		return misusef("--sysroot: %s is not a folder: give the one that stands for /", f.Sysroot)
	}
	return nil
}

func (f *inputFlags) survey(ctx context.Context, path string, open input.Opener) (*input.Profile, profile.Sink, error) {
	if err := f.check(path); err != nil {
		return nil, nil, err
	}
	return input.Survey(ctx, path, f.Options, open)
}

func oneFile(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return misusef("give one file: a trace, a perf.data file, or raw words with --input words")
	}
	return nil
}
