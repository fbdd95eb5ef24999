package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"phased/detector"
	"phased/event"
	"phased/internal/output"
	"phased/internal/profile/input"
	"phased/internal/profile/trace"
	"phased/internal/session"
	"phased/word/profile"
)

type replay struct {
	input     inputFlags
	detection detectorFlags
	events    output.Destination
	letters   string
}

func newReplay() *cobra.Command {
	r := new(replay)
	cmd := &cobra.Command{
		Use:   "replay (FILE | --target NAME | --string LETTERS)",
		Short: "Report the phases of a saved profile",
		Long: `Replay reports the phases of a trace, a perf.data file or raw words; "-" is standard input.
A trace is replayed with the settings that it was recorded with, unless flags change them.
With --target it gives the events that the daemon announced, from its history.`,
		Example: `  phased replay redis.trace --min-phase 1s
  sudo phased replay --target cache --since "yesterday 23:00" --until 06:00
  perf record -o - -- make | phased replay -
  phased replay --string aababbbccbcbddddee --detector paper --chunk-size 3 --threshold 0.6`,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch given := cmd.Flags().Changed; {
			case given("string") == (len(args) > 0 || given("target")):
				return misusef("give one file, or a profile of letters with --string, or --target NAME for the daemon's history")
			case given("string") && (given("since") || given("until")):
				return misusef("letters have no times: leave out --since and --until")
			case given("string"):
				return r.playString()
			}
			return r.playFile(args)
		},
	}
	cmd.Flags().StringVar(&r.letters, "string", "", "a profile in which each of these `letters` is a word")
	r.input.register(cmd)
	r.input.history.register(cmd)
	r.detection.register(cmd)
	registerDestination(cmd, &r.events, os.Stdout)
	registerSocket(cmd, &r.events)
	r.events.Summary = true
	return cmd
}

func (r *replay) playFile(args []string) error {
	path, err := r.input.path(args)
	if err != nil {
		return err
	}
	if err := r.input.check(path); err != nil {
		return err
	}
	return r.withOutput(func(ctx context.Context, send func(*event.Event)) error {
		if h := r.input.History; h != nil && h.Overlaps() {
			var flush func()
			send, flush = inOrderOfTime(send)
			defer flush()
		}
		return input.Play(ctx, path, r.input.Options, func(recorded trace.Context) (profile.Sink, error) {
			return session.Replay(recorded, r.detection.adjustments(), send)
		})
	})
}

// inOrderOfTime holds events back until flush, for instances that ran together but are read one after another.
func inOrderOfTime(send func(*event.Event)) (hold func(*event.Event), flush func()) {
	var held []*event.Event
	return func(e *event.Event) { held = append(held, e) }, func() {
		slices.SortStableFunc(held, func(a, b *event.Event) int { return a.Time.Compare(b.Time.Time) })
		for _, e := range held {
			send(e)
		}
	}
}

func (r *replay) playString() error {
	settings := session.Defaults()
	settings.Detector, settings.Paper.ChunkSize = session.Paper, 3
	settings, err := r.detection.over(settings)
	switch {
	case err != nil:
		return err
	case r.letters == "":
		return misusef("--string is empty: give letters such as aababb")
	case settings.Detector == session.Paper && r.events.File+r.events.Socket == "" && r.events.FormatFor(os.Stdout) == output.Text:
		line, err := detector.Brackets(r.letters, settings.Paper)
		if err == nil {
			_, err = fmt.Println(event.Printable(line))
		}
		return err
	}
	return r.withOutput(func(_ context.Context, send func(*event.Event)) error {
		input.PlayString(r.letters, session.New(settings, nil, send))
		return nil
	})
}

func (r *replay) withOutput(play func(context.Context, func(*event.Event)) error) error {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	var out output.Set
	if err := r.events.Open(&out, nil, cancel); err != nil {
		return errors.Join(err, out.Close())
	}
	err := play(ctx, func(e *event.Event) {
		r.input.Progress.Clear()
		out.Send(e)
	})
	if ctx.Err() != nil {
		err = session.Failure(ctx)
	}
	return errors.Join(err, out.Close())
}
