package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/prometheus/procfs"
	"github.com/spf13/cobra"

	"phased/internal/launch"
)

func newRun() *cobra.Command {
	s := &session{events: os.Stderr}
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG...]",
		Short: "Run a command and report its phases",
		Long: `Run starts a command and reports its phases from its first instruction. It passes on
signals and the exit status. Events share standard error with the command, unless
--output or --socket gives them a stream of their own.`,
		Example: `  phased run -- python3 train.py
  phased run -o events.jsonl -- make -j8`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return misusef("which command? Put it after --, as in `phased run -- make`")
			}
			if err := s.prepare(cmd); err != nil {
				return err
			}
			return s.launch(args)
		},
	}
	cmd.Flags().SetInterspersed(false)
	s.register(cmd)
	s.registerOutputs(cmd)
	return cmd
}

// launch runs a session on a new command, and waits for the command even if sampling ends first.
func (s *session) launch(args []string) error {
	command, err := launch.Hold(args)
	if err != nil {
		return err
	}
	s.wish.Selector.PID, s.wish.Spec.Name, s.wish.Spec.AwaitExec = command.Pid, filepath.Base(args[0]), true

	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	var status chan int
	s.attached = func() error {
		status = make(chan int, 1)
		forwardSignals(command.Process)
		go func() {
			status <- wait(command.Process)
			cancel(ended("exited"))
		}()
		return command.Start()
	}
	err = s.run(ctx)
	if status == nil {
		command.Abandon()
		return err
	}
	if err != nil {
		warn(err) // now, since the command may run on for long
		err = exitStatus(1)
	}
	return outcome(<-status, err)
}

// outcome is a command's own status, unless it succeeded and phased did not.
func outcome(status int, err error) error {
	if err != nil && (status == 0 || !errors.As(err, new(exitStatus))) {
		return err
	}
	return exitStatus(status)
}

func wait(process *os.Process) int {
	state, err := process.Wait()
	if err != nil {
		return 1
	}
	return launch.Status(state.Sys().(syscall.WaitStatus))
}

// forwardSignals passes our signals on to a command. Those typed at the terminal reach it by
// themselves, and a second interrupt makes many programs skip their clean-up.
func forwardSignals(command *os.Process) {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2)
	go func() {
		for received := range signals {
			if typed := received == syscall.SIGINT || received == syscall.SIGQUIT; !typed || !inForeground() {
				_ = command.Signal(received) // it may have exited
			}
		}
	}()
}

func inForeground() bool {
	self, err := procfs.Self()
	if err != nil {
		return false
	}
	stat, err := self.Stat()
	return err == nil && stat.TPGID == stat.PGRP
}
