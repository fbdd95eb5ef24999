package main

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/shlex"
	"github.com/spf13/cobra"

	"phased/internal/output"
	"phased/internal/output/rules"
	"phased/internal/proc/launch"
	"phased/internal/session"
	"phased/internal/ui"
)

// jobFlags are the flags of the commands that sample one live target.
type jobFlags struct {
	session.Job
	sampling  samplingFlags
	detection detectorFlags
	exec      string
}

func (f *jobFlags) register(cmd *cobra.Command) {
	f.sampling.register(cmd)
	f.detection.register(cmd)
}

// registerOutputs adds the flags of the commands whose result is events.
func (f *jobFlags) registerOutputs(cmd *cobra.Command, standard *os.File) {
	registerDestination(cmd, &f.Events, standard)
	registerSocket(cmd, &f.Events)
	f.Events.Summary = true
	f.registerTrace(cmd, "record", "")
	cmd.Flags().StringVar(&f.StateDir, "state-dir", "", "keep known phases in this `folder`, so that ids last from run to run")
	cmd.Flags().StringVar(&f.exec, "exec", "", "run this `command` at the start of each phase, with no shell")
}

func (f *jobFlags) registerTrace(cmd *cobra.Command, name, short string) {
	cmd.Flags().StringVarP(&f.Trace.Path, name, short, "", "save a trace in this `file`")
	cmd.Flags().BoolVar(&f.Trace.Force, "force", false, "replace the trace's file if it exists")
}

// prepare checks the flags, and fills in the job from them.
func (f *jobFlags) prepare(cmd *cobra.Command) (err error) {
	if f.Target.Sampling, err = f.sampling.spec(cmd); err != nil {
		return err
	}
	if cmd.Flags().Changed("exec") {
		words, err := shlex.Split(f.exec)
		if err != nil || len(words) == 0 {
			return misusef("--exec needs a command, with each of its quotes closed")
		}
		if _, err := launch.Find(words[0]); err != nil {
			return misusef("--exec: %w", err)
		}
		f.Rules = []rules.Rule{{Run: words}}
	}
	f.Trace.Streams = cmd.Flags().NArg() > 0
	if output.IsTerminal(os.Stderr) { // in a file or a pipe, a hint could get among JSON events
		f.Observe = (&ui.Hinter{Say: warn}).See
	}
	f.Source, f.Duration, f.Warn = f.sampling.source, f.sampling.duration, warn
	f.Target.Settings, err = f.detection.over(session.Defaults())
	return err
}

// attach runs the job on processes that exist already.
func (f *jobFlags) attach(selector *selectorFlags) error {
	if err := selector.check(); err != nil {
		return err
	}
	f.Target.Selector = selector.Selector
	ctx, stop := untilSignal()
	defer stop()
	return f.Attach(ctx)
}

// serve runs the job as a daemon of one target, on a socket of its own, for as long as its client runs.
func (f *jobFlags) serve(ctx context.Context, selector *selectorFlags, client func(socket string) error) error {
	dir, err := os.MkdirTemp("", "phased-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var done chan error
	f.Target.Selector, f.Events.Socket = selector.Selector, filepath.Join(dir, "socket")
	f.Started = func() error {
		done = make(chan error)
		go func() {
			err := client(f.Events.Socket)
			cancel(session.Ended("stopped"))
			done <- err
		}()
		return nil
	}
	if err = f.Attach(ctx); done != nil {
		err = cmp.Or(err, <-done)
	}
	return err
}

// endAs returns err or, if that is nil, an error that makes phased end as its command did.
func endAs(status syscall.WaitStatus, err error) error {
	return cmp.Or[error](err, commandEnded(status))
}
