package main

import (
	"os"

	"github.com/spf13/cobra"

	"phased/internal/analysis"
	"phased/internal/output"
	"phased/internal/profile/input"
	"phased/internal/ui"
)

// inputFlags say how to read a saved profile.
type inputFlags struct {
	input.Options
	cmd     *cobra.Command
	pid     int
	history historyFlags
}

func (f *inputFlags) register(cmd *cobra.Command) {
	f.cmd, f.Format, f.Warn, f.Progress = cmd, input.Auto, warn, ui.NewProgress(os.Stderr)
	cmd.Flags().IntVarP(&f.pid, "pid", "p", 0, "perf.data or history: take this process alone")
	cmd.Flags().StringVar(&f.Sysroot, "sysroot", "", "perf.data: the `folder` that holds the recording machine's programs")
	choice(cmd, &f.Format, "input", "the kind of file; raw words cannot be recognised", input.Auto, input.Trace, input.Perf, input.Words)
	cmd.Flags().Var(&f.Range.Since, "since", "leave out what came before, such as -10m, 14:30, \"yesterday 23:00\", or +30s from the start")
	cmd.Flags().Var(&f.Range.Until, "until", "leave out what came after")
}

// path returns the file that the arguments name, or "" for the history.
func (f *inputFlags) path(args []string) (string, error) {
	switch fromHistory := f.cmd.Flags().Changed("target"); {
	case fromHistory && len(args) == 0:
		return "", nil
	case fromHistory:
		return "", misusef("--target reads the daemon's history in place of a file: give one or the other")
	case len(args) != 1:
		return "", misusef("give one file: a trace, a perf.data file, or raw words with --input words; or --target NAME for the daemon's history")
	case f.cmd.Flags().Changed("config") || f.cmd.Flags().Changed("state-dir"):
		return "", misusef("--config and --state-dir find the daemon's history: give --target NAME in place of the file, or leave them out")
	}
	return args[0], nil
}

func (f *inputFlags) check(path string) error {
	if path == "-" && output.IsTerminal(os.Stdin) {
		return misusef("standard input is a terminal: pipe a profile in, or give its file")
	}
	if err := f.Range.Check(); err != nil {
		return misuse{err}
	}
	if f.cmd.Flags().Changed("pid") {
		f.PID = &f.pid
	}
	if info, err := os.Stat(f.Sysroot); f.Sysroot != "" && (err != nil || !info.IsDir()) {
		return misusef("--sysroot: %s is not a folder: give the one that stands for /", f.Sysroot)
	}
	if f.cmd.Flags().Changed("target") {
		return f.selectHistory()
	}
	output.Claim("the profile that is being read", input.Files(path)...)
	return nil
}

// analysisFlags are the flags of explain, report and export, which all find a profile's phases first.
type analysisFlags struct {
	reading   inputFlags
	detection detectorFlags
}

func (f *analysisFlags) register(cmd *cobra.Command) {
	f.reading.register(cmd)
	f.detection.register(cmd)
}

// open finds the phases of a file, and checks that they include those with the given ids.
func (f *analysisFlags) open(path string, ids ...int) (*analysis.Analysis, error) {
	if err := f.reading.check(path); err != nil {
		return nil, err
	}
	return analysis.Open(path, f.reading.Options, f.detection.adjustments(), ids)
}

func oneFile(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return misusef("give one file: a trace, a perf.data file, or raw words with --input words")
	}
	return nil
}
