package main

import (
	"os"

	"github.com/spf13/cobra"
)

func newRun() *cobra.Command {
	job := new(jobFlags)
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG...]",
		Short: "Run a command and report its phases",
		Long: `Run starts a command and reports its phases from its first instruction. It passes on
signals, and ends when and as the command does. Events share standard error with the
command, unless --output or --socket gives them a stream of their own.`,
		Example: `  phased run -- python3 train.py
  phased run -o events.jsonl -- make -j8`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return misusef("which command? Put it after --, as in `phased run -- make`")
			}
			if err := job.prepare(cmd); err != nil {
				return err
			}
			return endAs(job.Launch(args))
		},
	}
	cmd.Flags().SetInterspersed(false)
	job.register(cmd)
	job.registerOutputs(cmd, os.Stderr)
	return cmd
}
