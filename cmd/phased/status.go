package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"phased/client"
	"phased/internal/output"
	"phased/internal/ui"
)

// registerDaemonSocket adds the flag by which the daemon's clients find it.
func registerDaemonSocket(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "socket", cmp.Or(os.Getenv("PHASED_SOCKET"), client.DefaultSocket), "the `path` of the daemon's socket")
}

func newStatus() *cobra.Command {
	var socket string
	var printing output.Destination
	cmd := &cobra.Command{
		Use:               "status",
		Short:             "Show how each of the daemon's targets stands",
		Example:           "  sudo phased status\n  sudo phased status | jq '.targets[].label'",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			status, err := ui.AskStatus(socket)
			if err != nil {
				return err
			}
			if printing.FormatFor(os.Stdout) == output.JSON {
				return output.NewStream(os.Stdout, output.JSON).Write(status)
			}
			return ui.PrintStatus(os.Stdout, status)
		},
	}
	registerDaemonSocket(cmd, &socket)
	registerFormat(cmd, &printing)
	return cmd
}
