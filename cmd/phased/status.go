package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"phased/client"
	"phased/event"
	"phased/internal/printable"
	"phased/internal/sink"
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
	var output outputFlags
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
			if output.formatFor(os.Stdout) == sink.JSON {
				return output.stream(os.Stdout).Write(status)
			}
			return printStatus(os.Stdout, status)
		},
	}
	socket.register(cmd)
	output.registerFormat(cmd)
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

func printStatus(w io.Writer, status event.Event) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TARGET\tPID\tSOURCE\tSTATE\tFOR\tCOST\tLABEL")
	for _, t := range status.Targets {
		pid, state, age, cost := "-", t.State, "-", "-"
		if t.State != event.Waiting {
			pid, age, cost = strconv.Itoa(t.PID), status.Time.Sub(t.Since.Time).Round(time.Second).String(), fmt.Sprintf("%.2f%%", t.Overhead)
		}
		if t.State == event.InPhase {
			state += " " + strconv.Itoa(t.Phase)
		}
		label := t.Label
		if t.Error != "" {
			label = strings.TrimSpace(label + " (" + t.Error + ")")
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", printable.Text(t.Target), pid, printable.Text(cmp.Or(t.Source, "-")),
			printable.Text(state), age, cost, printable.Text(label))
	}
	return table.Flush()
}
