package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"phased/event"
	"phased/internal/output"
	"phased/internal/ui"
)

// timedOut is the exit status of timeout(1).
const timedOut = exitStatus(124)

type waitFlags struct {
	goal     ui.Goal
	timeout  time.Duration
	socket   string
	selector selectorFlags
	job      jobFlags
	printing output.Destination
}

func newWait() *cobra.Command {
	f := new(waitFlags)
	cmd := &cobra.Command{
		Use:   "wait (-p PID | --target NAME) (--steady | --idle | --function GLOB)",
		Short: "Wait until a process is warm, is idle or runs a function",
		Long: `Wait blocks until every instance of a target meets the conditions, and prints the event that says so.
It samples the process itself, or with --target asks the daemon. It exits with 0 then, with 124 on the
timeout, and with 1 if the target ends first.`,
		Example: `  sudo phased wait -p "$(pidof java)" --steady --timeout 10m
  phased wait --target cache --function 'rdbSave*'`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.goal.Steady, "steady", false, "until warm-up is over")
	flags.BoolVar(&f.goal.Idle, "idle", false, "until the target has stopped using the CPU")
	flags.StringVar(&f.goal.Function, "function", "", "until a phase has a function that matches this `glob` on a tenth of its stacks")
	flags.StringVar(&f.goal.Target, "target", "", "ask the daemon about the target of this `name`; -p then picks one instance")
	flags.DurationVar(&f.timeout, "timeout", 0, "give up after this long, such as 5m")
	registerDaemonSocket(cmd, &f.socket)
	registerFormat(cmd, &f.printing)
	f.selector.register(cmd)
	f.job.register(cmd)
	cobra.CheckErr(flags.MarkHidden("duration"))
	return cmd
}

func (f *waitFlags) check(cmd *cobra.Command) error {
	const longestGlob = 512
	given := cmd.Flags().Changed
	ownSampling := []string{"name", "exe", "cgroup", "unit", "thread", "overhead", "rate", "source", "detector", "min-phase"}
	switch at := slices.IndexFunc(ownSampling, given); {
	case !f.goal.Steady && !f.goal.Idle && !given("function"):
		return misusef("wait for what? Give --steady, --idle or --function GLOB")
	case f.goal.Idle && given("function"):
		return misusef("an idle target runs no function: give --idle or --function")
	case len(f.goal.Function) > longestGlob || event.Printable(f.goal.Function) != f.goal.Function:
		return misusef("--function: give a glob of up to %d printable bytes", longestGlob)
	case given("duration"), given("timeout") && f.timeout <= 0:
		return misusef("give the longest wait as a --timeout above zero, such as 5m")
	case given("target") && at >= 0:
		return misusef("--target asks the daemon, whose configuration says what is sampled and how: leave out --%s", ownSampling[at])
	case given("target"):
		return refuseBlank(cmd, "function", "target")
	case !f.selector.given():
		return misusef("which process? Give its pid with -p PID, or a target of the daemon with --target NAME")
	}
	return cmp.Or(refuseBlank(cmd, "function"), f.selector.check(), f.job.prepare(cmd))
}

func (f *waitFlags) run(cmd *cobra.Command) (err error) {
	if err := f.check(cmd); err != nil {
		return err
	}
	ctx, stop := untilSignal()
	defer stop()
	if f.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, f.timeout, timedOut)
		defer cancel()
	}
	var reached *event.Event
	if f.goal.Target != "" {
		f.goal.PID = f.selector.PID
		reached, err = ui.Wait(ctx, f.socket, f.goal)
	} else {
		f.job.Observe = nil // its hints are for those who watch the events
		err = f.job.serve(ctx, &f.selector, func(socket string) (err error) {
			if reached, err = ui.Wait(ctx, socket, f.goal); errors.Is(err, ui.ErrGone) {
				return ui.ErrEnded
			}
			return err
		})
	}
	switch {
	case reached != nil:
		return output.NewStream(os.Stdout, f.printing.FormatFor(os.Stdout)).Write(*reached)
	case errors.Is(context.Cause(ctx), timedOut):
		warn(fmt.Errorf("gave up after %v", f.timeout))
		return timedOut
	case ctx.Err() != nil:
		return errors.New("stopped by a signal")
	}
	return err
}
