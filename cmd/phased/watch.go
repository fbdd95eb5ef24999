package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"phased/client"
	"phased/event"
	"phased/internal/output"
	"phased/internal/proc"
	"phased/internal/session"
)

// eventFilter picks events by their target and kind.
type eventFilter struct {
	target string
	kinds  []string
}

func (f *eventFilter) check(known []string) error {
	if f.kinds != nil && len(f.kinds) == 0 {
		return misusef("--event is empty: give it a value, or leave it out")
	}
	for i := range f.kinds {
		if err := session.OneOf(&f.kinds[i], known...).Set(f.kinds[i]); err != nil {
			return misusef("--event: %w", err)
		}
	}
	if err := proc.CheckPattern(f.target); err != nil {
		return misusef("--target: %w", err)
	}
	return nil
}

// passes lets the stream's own gaps through, since what was lost may have been wanted.
func (f *eventFilter) passes(e *event.Event) bool {
	matches, _ := path.Match(f.target, e.Target)
	return e.Target == "" || (f.target == "" || matches) && (f.kinds == nil || slices.Contains(f.kinds, string(e.Kind)))
}

func newWatch() *cobra.Command {
	var (
		socket   socketFlag
		filter   eventFilter
		printing output.Destination
		duration time.Duration
	)
	kinds := []string{"attach", "phase_start", "phase_end", "idle", "gap", "detach"}
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Print the daemon's events",
		Long:  `Watch prints the present state of the daemon's targets and then their events. If the daemon goes, it waits for it.`,
		Example: `  sudo phased watch
  sudo phased watch --target cache --event phase_start | jq -r .label`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := cmp.Or(filter.check(kinds), refuseBlank(cmd, "target"), checkDuration(cmd, duration)); err != nil {
				return err
			}
			ctx, stop := untilSignal()
			defer stop()
			ctx, cancel := session.WithDuration(ctx, duration)
			defer cancel(nil)
			var out output.Set
			if err := printing.Open(&out, nil, cancel); err != nil {
				return err
			}
			err := relay(ctx, socket, func(e *event.Event) {
				if filter.passes(e) {
					out.Send(e)
				}
			})
			return errors.Join(err, out.Close(), session.Failure(ctx))
		},
	}
	socket.register(cmd)
	registerDestination(cmd, &printing, os.Stdout)
	cmd.Flags().StringVar(&filter.target, "target", "", "only the targets whose names match this `glob`")
	cmd.Flags().StringSliceVar(&filter.kinds, "event", nil, "only these `kinds` of event, such as phase_start,idle")
	cmd.Flags().DurationVar(&duration, "duration", 0, "stop after this long, such as 30s")
	complete(cmd, "event", kinds...)
	return cmd
}

func relay(ctx context.Context, socket socketFlag, send func(*event.Event)) error {
	first, err := socket.dial()
	if err != nil {
		return err
	}
	if err := first.Close(); err != nil {
		return err
	}
	for e, err := range client.Follow(ctx, string(socket)) {
		if err != nil {
			warn(fmt.Errorf("the daemon has gone from %s: waiting for it", socket))
			e.Common = event.Common{Kind: event.Gap, Time: event.Time{Time: time.Now()}, Reason: "disconnected"}
		}
		send(&e)
	}
	return nil
}
