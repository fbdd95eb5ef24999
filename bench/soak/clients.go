package main

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"time"

	"phased/event"
)

// readFor reads the socket for a time, and then disconnects, even in the middle of a line.
func readFor(ctx context.Context, socket string, length time.Duration) error {
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	connections.Add(1)
	if rand.N(4) == 0 {
		if _, err := io.WriteString(conn, event.StatusRequest); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, length)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now()) }) // conn may be closed already
	if _, err = io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		return nil
	}
	return err
}

// stall connects, and reads nothing.
func stall(ctx context.Context, socket string, length time.Duration) error {
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return err
	}
	connections.Add(1)
	sleep(ctx, length)
	return conn.Close()
}
