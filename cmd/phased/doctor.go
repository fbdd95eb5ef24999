package main

import (
	"github.com/spf13/cobra"

	"phased/internal/doctor"
)

func newDoctor() *cobra.Command {
	var result resultFlags
	var pid int
	cmd := &cobra.Command{
		Use:   "doctor [-p PID]",
		Short: "Say what this machine allows, and how to get the rest",
		Long: `Doctor tries each source and transport, measures what a sample costs, and gives the fix for each
problem. It exits with 1 if phased cannot work, or cannot watch the process that is given.`,
		Example: `  phased doctor
  sudo phased doctor -p "$(pidof node)"`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			report := doctor.Examine(pid)
			if err := result.print(report); err != nil || report.Works {
				return err
			}
			return exitStatus(1)
		},
	}
	cmd.Flags().IntVarP(&pid, "pid", "p", 0, "check this process too")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("pid", completePID))
	registerFormat(cmd, &result.Destination)
	return cmd
}
