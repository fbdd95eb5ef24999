package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"phased/event"
	"phased/internal/exact"
	"phased/internal/observer"
	"phased/internal/printable"
	"phased/internal/profile"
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
			s.observe = s.recording.report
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

// report says what was saved, at the end.
func (f *recordingFlags) report(e *event.Event) {
	if e.Kind == event.Detach {
		fmt.Fprintf(os.Stderr, "phased: recorded %d words in %d samples to %s\n", e.Words, e.Samples, printable.Text(f.path))
	}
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
		return errors.Join(err, recording.close())
	}
	defer command.Close()
	line, began := progress.On(os.Stderr), time.Now()
	sink := profile.Tee{recording, observer.New(s.wish.Settings, nil, func(e *event.Event) {
		line.Clear()
		s.observe(e)
	})}
	status, err := exact.Record(ctx, command, filepath.Base(args[0]), sink, func(words int64) {
		line.Show("stepping: %d words, %.0f a second", words, float64(words)/time.Since(began).Seconds())
	})
	if err = errors.Join(err, recording.close(), failure(ctx)); err != nil {
		warn(err)
	}
	return outcome(status, err != nil)
}
