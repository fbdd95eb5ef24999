package main

import (
	"context"
	"os"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"phased/internal/launch"
)

func newRun() *cobra.Command {
	s := &session{events: os.Stderr}
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG...]",
		Short: "Run a command and report its phases",
		Long: `Run starts a command and reports its phases from its first instruction. It passes on
signals, and ends when and as the command does. Events share standard error with the
command, unless --output or --socket gives them a stream of their own.`,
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

// hold starts the process for a command, and has phased stand in for it.
func hold(args []string) (*launch.Command, error) {
	command, err := launch.Hold(args)
	if err != nil {
		return nil, err
	}
	if err := command.Relay(); err != nil {
		command.Close()
		return nil, err
	}
	return command, nil
}

// launch runs a session on a new command, and waits for the command even if sampling ends first.
func (s *session) launch(args []string) error {
	command, err := hold(args)
	if err != nil {
		return err
	}
	defer command.Close()
	s.wish.Selector.PID, s.wish.Spec.Name, s.wish.Spec.AwaitExec = command.Pid, filepath.Base(args[0]), true

	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	started := false
	s.attached = func() error {
		started, s.ran = true, command.Ran
		go func() {
			command.Wait()
			cancel(ended(launch.LeftRunning)) // an instance with no process left ends by itself, as exited
		}()
		return command.Start()
	}
	if err = s.run(ctx); !started {
		return err
	}
	if err != nil {
		warn(err) // now, since the command may run on for long
	}
	return outcome(command.Wait(), err != nil)
}

// outcome is a command's own status, unless it succeeded and phased did not.
func outcome(status syscall.WaitStatus, failed bool) error {
	if failed && status == 0 {
		return exitStatus(1)
	}
	return commandEnded(status)
}
