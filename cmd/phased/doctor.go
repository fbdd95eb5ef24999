package main

import (
	"os/exec"

	"github.com/spf13/cobra"

	"phased/internal/doctor"
)

func newDoctor() *cobra.Command {
	var result resultFlags
	var pid int
	var branches, runBranches bool
	cmd := &cobra.Command{
		Use:   "doctor [-p PID] [--branches]",
		Short: "Say what this machine allows, and how to get the rest",
		Long: `Doctor tries each source and transport, measures what a sample costs, and gives the fix for each
problem. It exits with 1 if phased cannot work, or cannot watch the process that is given.

With --branches it also samples a loop whose branches are known, with the best source here, and
exits with 1 unless they come out right. Put all that it prints in a report of a bug in lbr.`,
		Example: `  phased doctor
  sudo phased doctor -p "$(pidof node)"
  sudo phased doctor --branches`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			if runBranches {
				doctor.RunKnownBranches()
			}
			report := doctor.Examine(pid)
			if branches {
				report.CheckBranches(describeVersion(), exec.Command("/proc/self/exe", "doctor", "--run-known-branches"))
			}
			if err := result.print(report); err != nil || report.Works {
				return err
			}
			return exitStatus(1)
		},
	}
	cmd.Flags().IntVarP(&pid, "pid", "p", 0, "check this process too")
	cmd.Flags().BoolVar(&branches, "branches", false, "check the source of branches from end to end")
	cmd.Flags().BoolVar(&runBranches, "run-known-branches", false, "")
	cobra.CheckErr(cmd.Flags().MarkHidden("run-known-branches"))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("pid", completePID))
	registerFormat(cmd, &result.Destination)
	return cmd
}
