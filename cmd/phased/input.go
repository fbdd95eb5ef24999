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
