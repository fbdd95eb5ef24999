// Package top is the live view of targets and their phases on a terminal.
package top

import (
	"context"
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

// ShowJob shows a target that this process samples, and serves at a socket as a daemon would.
func ShowJob(ctx context.Context, socket, title string) error {
	return show(ctx, socket, title, "Sampling has ended.")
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
