package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/spf13/cobra"

	"phased/client"
	"phased/event"
	"phased/internal/output"
	"phased/internal/session"
	"phased/internal/ui/top"
)

func newTop() *cobra.Command {
	var socket socketFlag
	var selector selectorFlags
	s := new(jobFlags)
	cmd := &cobra.Command{
		Use:   "top [-p PID]",
		Short: "Show phases live, of a process or of the daemon's targets",
		Example: `  sudo phased top
  sudo phased top -p "$(pidof redis-server)"`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !output.IsTerminal(os.Stdout) {
				return misusef("top needs a terminal: in a pipe, use `phased watch` or `phased attach`")
			}
			ctx, stop := untilSignal()
			defer stop()
			if !selector.given() {
				if _, err := askStatus(socket); err != nil {
					return err
				}
				return showTop(ctx, socket, string(socket), "The daemon has gone: waiting for it.")
			}
			if err := errors.Join(selector.check(), s.prepare(cmd)); err != nil {
				return err
			}
			s.Target.Selector = selector.Selector
			return s.top(ctx)
		},
	}
	socket.register(cmd)
	selector.register(cmd)
	s.register(cmd)
	return cmd
}

// top samples a target, and shows it through a socket of its own as it would the daemon.
func (s *jobFlags) top(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "phased-top-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	s.Events.Socket = filepath.Join(dir, "socket")
	shown := make(chan error)
	attached := false
	s.Started = func() error {
		attached = true
		go func() {
			err := showTop(ctx, socketFlag(s.Events.Socket), s.Target.Selector.String(), "Sampling has ended.")
			cancel(session.Ended("stopped"))
			shown <- err
		}()
		return nil
	}
	if err = s.Attach(ctx); attached {
		err = errors.Join(err, <-shown)
	}
	return err
}

func showTop(ctx context.Context, socket socketFlag, title string, gone top.Gone) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	screen := tea.NewProgram(&top.Model{Title: title}, tea.WithoutSignalHandler(), tea.WithFPS(10))
	context.AfterFunc(ctx, screen.Quit)
	go func() {
		for e, err := range client.Follow(ctx, string(socket)) {
			if err != nil {
				screen.Send(gone)
			} else {
				screen.Send(e)
			}
		}
	}()
	go func() {
		for ; ctx.Err() == nil; time.Sleep(time.Second) {
			if status, _ := askStatus(socket); status.Kind == event.Status {
				screen.Send(status)
			}
		}
	}()
	_, err := screen.Run()
	return err
}
