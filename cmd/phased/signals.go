package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"phased/internal/session"
)

// untilSignal returns a context that ends when phased is told to stop. A second signal kills phased.
func untilSignal(stopping ...os.Signal) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	if stopping == nil {
		stopping = []os.Signal{syscall.SIGINT, syscall.SIGTERM}
		if !signal.Ignored(syscall.SIGHUP) { // as under nohup
			stopping = append(stopping, syscall.SIGHUP)
		}
	}
	signal.Notify(signals, stopping...)
	go func() {
		select {
		case <-signals:
			cancel(session.Ended("signal"))
		case <-ctx.Done():
		}
		signal.Stop(signals)
	}()
	return ctx, func() { cancel(session.Ended("stopped")) }
}

// refuseSecondSignal keeps a second Ctrl-C from ending the daemon before its undos have run.
func refuseSecondSignal() {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		<-signals
		for range signals {
			warn(errors.New("stopping as soon as the rules are undone: SIGKILL would leave that to the next start"))
		}
	}()
}
