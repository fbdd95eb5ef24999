// Package client reads the events of a phased daemon, or of `phased attach --socket`.
package client

import (
	"context"
	"encoding/json"
	"io"
	"iter"
	"net"
	"strings"
	"time"

	"phased/event"
)

// DefaultSocket is where the daemon listens unless it is told otherwise.
const DefaultSocket = "/run/phased/phased.sock"

// A Client is one connection. Its first events give the present state, and are marked as replayed.
type Client struct {
	conn   net.Conn
	events *json.Decoder
}

// Dial connects to a socket.
func Dial(socket string) (*Client, error) {
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return nil, err
	}
	return &Client{conn, json.NewDecoder(conn)}, nil
}

// Next waits for an event. It returns [io.EOF] when the daemon has stopped.
func (c *Client) Next() (e event.Event, err error) {
	err = c.events.Decode(&e)
	return e, err
}

// AskStatus asks for an [event.Status] event, which comes among the others.
func (c *Client) AskStatus() error { return c.AskStatusOf("") }

// AskStatusOf is like AskStatus. The answer also says which instances run a function that matches a glob.
func (c *Client) AskStatusOf(function string) error {
	_, err := io.WriteString(c.conn, strings.TrimSpace(strings.TrimSpace(event.StatusRequest)+" "+function)+"\n")
	return err
}

// Close ends the connection, and any call of Next that is waiting.
func (c *Client) Close() error { return c.conn.Close() }

// Follow yields events until ctx ends, and reconnects when needed. It yields one error each time the
// daemon stops or cannot be reached. The caller can break there, or continue to wait for the daemon.
func Follow(ctx context.Context, socket string) iter.Seq2[event.Event, error] {
	const retry = 250 * time.Millisecond
	return func(yield func(event.Event, error) bool) {
		for reported := false; ctx.Err() == nil; {
			c, err := Dial(socket)
			if err == nil {
				if reported, err = false, c.relay(ctx, yield); err == nil {
					return
				}
			}
			if !reported && !yield(event.Event{}, err) {
				return
			}
			reported = true
			select {
			case <-ctx.Done():
			case <-time.After(retry):
			}
		}
	}
}

// relay yields events until the connection fails, and returns that error. It returns nil if the caller stops.
func (c *Client) relay(ctx context.Context, yield func(event.Event, error) bool) error {
	defer c.Close()
	defer context.AfterFunc(ctx, func() { _ = c.Close() })()
	for {
		e, err := c.Next()
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil:
			return err
		case !yield(e, nil):
			return nil
		}
	}
}
