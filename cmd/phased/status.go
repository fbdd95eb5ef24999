package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"phased/client"
	"phased/event"
	"phased/internal/output"
	"phased/internal/ui"
)

// socketFlag is where the daemon's clients find it.
type socketFlag string

func (f *socketFlag) register(cmd *cobra.Command) {
	cmd.Flags().StringVar((*string)(f), "socket", cmp.Or(os.Getenv("PHASED_SOCKET"), client.DefaultSocket), "the `path` of the daemon's socket")
}

func (f socketFlag) dial() (*client.Client, error) {
	c, err := client.Dial(string(f))
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("not allowed to use %s: use sudo, or set socket_group in the daemon's configuration", f)
	case err != nil:
		return nil, fmt.Errorf("no daemon is listening on %s: start it with `systemctl start phased`, or give its --socket", f)
	}
	return c, nil
}

func newStatus() *cobra.Command {
	var socket socketFlag
	var printing output.Destination
	cmd := &cobra.Command{
		Use:               "status",
		Short:             "Show how each of the daemon's targets stands",
		Example:           "  sudo phased status\n  sudo phased status | jq '.targets[].label'",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			status, err := askStatus(socket)
			if err != nil {
				return err
			}
			if printing.FormatFor(os.Stdout) == output.JSON {
				return output.NewStream(os.Stdout, output.JSON).Write(status)
			}
			return ui.PrintStatus(os.Stdout, status)
		},
	}
	socket.register(cmd)
	registerFormat(cmd, &printing)
	return cmd
}

func askStatus(socket socketFlag) (e event.Event, err error) {
	const patience = 10 * time.Second
	c, err := socket.dial()
	if err != nil {
		return e, err
	}
	defer c.Close()
	defer time.AfterFunc(patience, func() { _ = c.Close() }).Stop()
	for err = c.AskStatus(); err == nil && e.Kind != event.Status; {
		e, err = c.Next()
	}
	if err != nil || e.Error != "" {
		err = fmt.Errorf("the daemon on %s gave no status, as %s: see `journalctl -u phased`", socket, cmp.Or(e.Error, "it did not answer"))
	}
	return e, err
}
