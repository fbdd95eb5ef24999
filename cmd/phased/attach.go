package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func newAttach() *cobra.Command {
	s := &session{events: os.Stdout}
	var selector selectorFlags
	cmd := &cobra.Command{
		Use:   "attach -p PID",
		Short: "Report the phases of a running process",
		Long: `Attach reports the phases of a running process, with its threads and descendants, until
it ends, --duration passes or a signal comes. It neither stops the process nor writes to it.`,
		Example: `  sudo phased attach -p "$(pidof redis-server)"
  sudo phased attach -p 812 --min-phase 2s --overhead 0.2%
  sudo phased attach -p 812 | jq -r 'select(.event == "phase_start") | .label'
  sudo phased attach -p 812 --socket /run/phased.sock`,
		Args:              selector.noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := s.prepare(cmd); err != nil {
				return err
			}
			return s.attach(&selector)
		},
	}
	selector.register(cmd)
	s.register(cmd)
	s.registerOutputs(cmd)
	return cmd
}

// attach runs a session on processes that exist already.
func (s *session) attach(selector *selectorFlags) error {
	if err := selector.choose(&s.spec); err != nil {
		return err
	}
	ctx, stop := untilSignal()
	defer stop()
	return s.run(ctx)
}

// untilSignal returns a context that ends when phased is told to stop. A second signal kills it.
func untilSignal() (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		select {
		case <-signals:
			cancel(ended("signal"))
		case <-ctx.Done():
		}
		signal.Stop(signals)
	}()
	return ctx, func() { cancel(ended("stopped")) }
}
