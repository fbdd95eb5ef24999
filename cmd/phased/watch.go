package main

import (
	"cmp"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"phased/internal/output"
	"phased/internal/proc"
	"phased/internal/session"
	"phased/internal/ui"
)

func checkFilter(f *ui.Filter, known []string) error {
	if f.Kinds != nil && len(f.Kinds) == 0 {
		return misusef("--event is empty: give it a value, or leave it out")
	}
	for i := range f.Kinds {
		if err := session.OneOf(&f.Kinds[i], known...).Set(f.Kinds[i]); err != nil {
			return misusef("--event: %w", err)
		}
	}
	if err := proc.CheckPattern(f.Target); err != nil {
		return misusef("--target: %w", err)
	}
	return nil
}

func newWatch() *cobra.Command {
	var (
		socket   string
		filter   ui.Filter
		printing output.Destination
		duration time.Duration
	)
	kinds := []string{"attach", "phase_start", "phase_end", "idle", "steady", "gap", "detach"}
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Print the daemon's events",
		Long:  `Watch prints the present state of the daemon's targets and then their events. If the daemon goes, it waits for it.`,
		Example: `  sudo phased watch
  sudo phased watch --target cache --event phase_start | jq -r .label`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := cmp.Or(checkFilter(&filter, kinds), refuseBlank(cmd, "target"), checkDuration(cmd, duration)); err != nil {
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
			err := ui.Watch(ctx, socket, filter, out.Send, warn)
			return errors.Join(err, out.Close(), session.Failure(ctx))
		},
	}
	registerDaemonSocket(cmd, &socket)
	registerDestination(cmd, &printing, os.Stdout)
	cmd.Flags().StringVar(&filter.Target, "target", "", "only the targets whose names match this `glob`")
	cmd.Flags().StringSliceVar(&filter.Kinds, "event", nil, "only these `kinds` of event, such as phase_start,idle")
	cmd.Flags().DurationVar(&duration, "duration", 0, "stop after this long, such as 30s")
	complete(cmd, "event", kinds...)
	return cmd
}
