// Package top is the live view of targets and their phases on a terminal.
package top

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	tea "charm.land/bubbletea/v2"

	"phased/client"
	"phased/event"
	"phased/internal/ui"
)

// ShowDaemon shows the targets of the daemon at a socket, until the user quits or ctx ends.
func ShowDaemon(ctx context.Context, socket string) error {
	if _, err := ui.AskStatus(socket); err != nil {
		return err
	}
	return show(ctx, socket, socket, "The daemon has gone: waiting for it.")
}

// ShowJob shows a target that this process samples. The job must serve its events on the given socket,
// as a daemon would, and call started once it does. When the user quits, ShowJob calls stop to end the job.
func ShowJob(ctx context.Context, job func(socket string, started func(title string)) error, stop func()) error {
	dir, err := os.MkdirTemp("", "phased-top-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	socket := filepath.Join(dir, "socket")
	var shown chan error
	err = job(socket, func(title string) {
		shown = make(chan error)
		go func() {
			err := show(ctx, socket, title, "Sampling has ended.")
			stop()
			shown <- err
		}()
	})
	if shown != nil {
		err = errors.Join(err, <-shown)
	}
	return err
}

func show(ctx context.Context, socket, title string, lost disconnected) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	screen := tea.NewProgram(&model{title: title}, tea.WithoutSignalHandler(), tea.WithFPS(10))
	context.AfterFunc(ctx, screen.Quit)
	go func() {
		for e, err := range client.Follow(ctx, socket) {
			if err != nil {
				screen.Send(lost)
			} else {
				screen.Send(e)
			}
		}
	}()
	go func() {
		for ; ctx.Err() == nil; time.Sleep(time.Second) {
			if status, _ := ui.AskStatus(socket); status.Kind == event.Status {
				screen.Send(status)
			}
		}
	}()
	_, err := screen.Run()
	return err
}
