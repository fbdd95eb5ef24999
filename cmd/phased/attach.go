package main

import (
	"os"

	"github.com/spf13/cobra"
)

func newAttach() *cobra.Command {
	job := new(jobFlags)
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
			if err := job.prepare(cmd); err != nil {
				return err
			}
			return job.attach(&selector)
		},
	}
	selector.register(cmd)
	job.register(cmd)
	job.registerOutputs(cmd, os.Stdout)
	return cmd
}
