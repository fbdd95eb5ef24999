package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"phased/internal/exact"
	"phased/internal/progress"
)

func newRecord() *cobra.Command {
	s := new(session)
	var selector selectorFlags
	var exactly bool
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
			case s.recording.path == "":
				return misusef("where should the trace go? Give a file with -o FILE")
			case selector.given() == (len(args) > 0):
				return misusef("give either a process with -p PID, or a command after --")
			case exactly && len(args) == 0:
				return misusef("--exact stops its target at each instruction, so it takes only a command after --")
			case s.recording.path == "-" && len(args) > 0:
				return misusef("standard output is the command's: give -o a file")
			}
			if err := s.prepare(cmd); err != nil {
				return err
			}
			switch {
			case exactly:
				return s.recordExactly(cmd, args)
			case len(args) > 0:
				return s.launch(args)
			}
			return s.attach(&selector)
		},
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().BoolVar(&exactly, "exact", false, "save every branch, by single-stepping")
	selector.register(cmd)
	s.register(cmd)
	s.recording.register(cmd, "output", "o")
	return cmd
}

func (s *session) recordExactly(cmd *cobra.Command, args []string) error {
	for _, flag := range []string{"source", "rate", "overhead", "thread"} {
		if cmd.Flags().Changed(flag) {
			return misusef("--exact takes every branch of every thread: leave out --%s", flag)
		}
	}
	ctx, cancel := limit(context.Background(), s.sampling.duration)
	defer cancel(nil)
	recording, err := s.recording.open(s.wish.Settings, nil, cancel)
	if err != nil {
		return err
	}
	command, err := hold(args)
	if err != nil {
		return errors.Join(err, recording.close(false))
	}
	defer command.Close()
	line, began := progress.On(os.Stderr), time.Now()
	status, err := exact.Record(ctx, command, filepath.Base(args[0]), recording, func(words int64) {
		line.Show("stepping: %d words, %.0f a second", words, float64(words)/time.Since(began).Seconds())
	})
	line.Clear()
	if err = errors.Join(err, recording.close(err == nil && command.Ran()), failure(ctx)); err != nil {
		warn(err)
	}
	return outcome(status, err != nil)
}
