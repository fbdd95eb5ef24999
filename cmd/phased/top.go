package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"phased/internal/output"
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
			return job.serve(ctx, &selector, func(socket string) error { return top.ShowJob(ctx, socket, job.Target.Selector.String()) })
		},
	}
	registerDaemonSocket(cmd, &socket)
	selector.register(cmd)
	job.register(cmd)
	return cmd
}
