package main

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"phased/internal/ui"
)

func newRecord() *cobra.Command {
	job := new(jobFlags)
	var selector selectorFlags
	var exactly bool
	progress := ui.NewProgress(os.Stderr)
	cmd := &cobra.Command{
		Use:   "record -o FILE (-p PID | -- COMMAND [ARG...])",
		Short: "Save a trace of a process or a command",
		Long: `Record saves a trace, to be replayed and studied later. It is written as it goes, and only its
owner can read it. With --exact it holds every branch of a command, which is single-stepped
and runs some 100,000 times slower.`,
		Example: `  sudo phased record -o redis.trace -p "$(pidof redis-server)" --duration 1m
  phased record -o build.trace -- make
  phased record --exact -o sort.trace -- sort words.txt`,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case job.Trace.Path == "":
				return misusef("where should the trace go? Give a file with -o FILE")
			case selector.given() == (len(args) > 0):
				return misusef("give either a process with -p PID, or a command after --")
			case exactly && len(args) == 0:
				return misusef("--exact stops its target at each instruction, so it takes only a command after --")
			case job.Trace.Path == "-" && len(args) > 0:
				return misusef("standard output is the command's: give -o a file")
			}
			if err := job.prepare(cmd); err != nil {
				return err
			}
			job.Trace.Saved = func(words, samples uint64) {
				progress.Clear()
				warn(fmt.Errorf("recorded %d words in %d samples to %s", words, samples, job.Trace.Path))
			}
			switch {
			case exactly:
				return job.recordExactly(cmd, args, progress)
			case len(args) > 0:
				return endAs(job.Launch(args))
			}
			return job.attach(&selector)
		},
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().BoolVar(&exactly, "exact", false, "save every branch, by single-stepping")
	selector.register(cmd)
	job.register(cmd)
	job.registerTrace(cmd, "output", "o")
	return cmd
}

func (f *jobFlags) recordExactly(cmd *cobra.Command, args []string, progress *ui.Progress) error {
	for _, flag := range []string{"source", "rate", "overhead", "thread"} {
		if cmd.Flags().Changed(flag) {
			return misusef("--exact takes every branch of every thread: leave out --%s", flag)
		}
	}
	began := time.Now()
	defer progress.Clear()
	return endAs(f.RecordExactly(args, func(words int64) {
		progress.Show("stepping: %d words, %.0f a second", words, float64(words)/time.Since(began).Seconds())
	}))
}
