package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"phased/internal/session"

	"github.com/spf13/cobra"
)

func newAttach() *cobra.Command {
	s := new(jobFlags)
	var selector selectorFlags
	cmd := &cobra.Command{
		Use:   "attach (-p PID | --name NAME | --exe PATH | --cgroup PATH | --unit UNIT)",
		Short: "Report the phases of a running process",
		Long: `Attach reports the phases of a running process, with its threads and descendants, until
it ends, --duration passes or a signal comes. It neither stops the process nor writes to it.`,
		Example: `  sudo phased attach -p "$(pidof redis-server)"
  sudo phased attach --unit postgresql --min-phase 2s --overhead 0.2%
  sudo phased attach -p 812 | jq -r 'select(.event == "phase_start") | .label'
  sudo phased attach --name nginx --exec 'logger a new phase'`,
		Args:              noArguments,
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
	s.registerOutputs(cmd, os.Stdout)
	return cmd
}

// untilSignal returns a context that ends when phased is told to stop. A second signal kills it.
func untilSignal(stopping ...os.Signal) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	if stopping == nil {
		stopping = []os.Signal{syscall.SIGINT, syscall.SIGTERM}
		if !signal.Ignored(syscall.SIGHUP) { // as under nohup
			stopping = append(stopping, syscall.SIGHUP)
		}
	}
	signal.Notify(signals, stopping...)
	go func() {
		select {
		case <-signals:
			cancel(session.Ended("signal"))
		case <-ctx.Done():
		}
		signal.Stop(signals)
	}()
	return ctx, func() { cancel(session.Ended("stopped")) }
}
