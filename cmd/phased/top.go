package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"phased/internal/output"
	"phased/internal/session"
	"phased/internal/ui/top"
)

func newTop() *cobra.Command {
	var socket string
	var selector selectorFlags
	job := new(jobFlags)
	cmd := &cobra.Command{
		Use:   "top [-p PID]",
		Short: "Show phases live, of a process or of the daemon's targets",
		Example: `  sudo phased top
  sudo phased top -p "$(pidof redis-server)"`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !output.IsTerminal(os.Stdout) {
				return misusef("top needs a terminal: in a pipe, use `phased watch` or `phased attach`")
			}
			ctx, stop := untilSignal()
			defer stop()
			if !selector.given() {
				return top.ShowDaemon(ctx, socket)
			}
			if err := errors.Join(selector.check(), job.prepare(cmd)); err != nil {
				return err
			}
			job.Target.Selector = selector.Selector
			ctx, cancel := context.WithCancelCause(ctx)
			defer cancel(nil)
			return top.ShowJob(ctx, func(socket string, started func(title string)) error {
				job.Events.Socket = socket
				job.Started = func() error {
					started(job.Target.Selector.String())
					return nil
				}
				return job.Attach(ctx)
			}, func() { cancel(session.Ended("stopped")) })
		},
	}
	registerDaemonSocket(cmd, &socket)
	selector.register(cmd)
	job.register(cmd)
	return cmd
}
