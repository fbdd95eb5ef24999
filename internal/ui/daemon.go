package ui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"time"

	"phased/client"
	"phased/event"
)

const statusTimeout = 10 * time.Second

// dial connects to the daemon. Its errors tell the user what to do.
func dial(socket string) (*client.Client, error) {
	c, err := client.Dial(socket)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("not allowed to use %s: use sudo, or set socket_group in the daemon's configuration", socket)
	case err != nil:
		return nil, fmt.Errorf("no daemon is listening on %s: start it with `systemctl start phased`, or give its --socket", socket)
	}
	return c, nil
}

// AskStatus returns the status event of the daemon at a socket.
func AskStatus(socket string) (e event.Event, err error) {
	c, err := dial(socket)
	if err != nil {
		return e, err
	}
	defer c.Close()
	defer time.AfterFunc(statusTimeout, func() { _ = c.Close() }).Stop()
	for err = c.AskStatus(); err == nil && e.Kind != event.Status; {
		e, err = c.Next()
	}
	if err != nil || e.Error != "" {
		err = fmt.Errorf("the daemon on %s gave no status, as %s: see `journalctl -u phased`", socket, cmp.Or(e.Error, "it did not answer"))
	}
	return e, err
}

// A Filter picks events by their target and kind. The zero value picks all events.
type Filter struct {
	Target string // a glob
	Kinds  []string
}

// passes always accepts a gap in the stream itself, since the lost events may have been wanted.
func (f Filter) passes(e *event.Event) bool {
	matches, _ := path.Match(f.Target, e.Target)
	return e.Target == "" || (f.Target == "" || matches) && (f.Kinds == nil || slices.Contains(f.Kinds, string(e.Kind)))
}

// Watch sends on the daemon's events until ctx ends. The daemon must be running at first. If it goes
// later, Watch sends a gap and waits for it to return.
func Watch(ctx context.Context, socket string, filter Filter, send func(*event.Event), warn func(error)) error {
	first, err := dial(socket)
	if err != nil {
		return err
	}
	if err := first.Close(); err != nil {
		return err
	}
	for e, err := range client.Follow(ctx, socket) {
		if err != nil {
			warn(fmt.Errorf("the daemon has gone from %s: waiting for it", socket))
			e.Common = event.Common{Kind: event.Gap, Time: event.Time{Time: time.Now()}, Reason: "disconnected"}
		}
		if filter.passes(&e) {
			send(&e)
		}
	}
	return nil
}
