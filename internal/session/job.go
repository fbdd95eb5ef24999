package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"syscall"
	"time"

	"phased/collector"
	"phased/event"
	"phased/internal/output"
	"phased/internal/output/rules"
	"phased/internal/output/state"
	"phased/internal/proc"
	"phased/internal/proc/launch"
	"phased/internal/profile/exact"
	"phased/word/profile"
)

// A Job samples one target until it ends. It is what attach, run, record and top do.
type Job struct {
	Target   TargetSpec
	Source   profile.Source
	Duration time.Duration // zero for no limit
	StateDir string
	Rules    []rules.Rule
	Events   output.Destination
	Trace    TraceFile
	Warn     func(error)
	Observe  func(*event.Event) // optional; called with each event
	Started  func() error       // optional; called once sampling has begun

	command *launch.Command // nil unless the job started it
}

// Ended is the cause of a normal stop. It becomes the reason in the detach event.
type Ended string

func (e Ended) Error() string { return string(e) }

// Failure returns why ctx was cancelled, if that was a failure.
func Failure(ctx context.Context) error {
	cause := context.Cause(ctx)
	if errors.As(cause, new(Ended)) || errors.Is(cause, output.ErrReaderGone) {
		return nil
	}
	return cause
}

// WithDuration returns a context that is cancelled after the duration. Zero means no limit.
func WithDuration(ctx context.Context, duration time.Duration) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if duration > 0 {
		time.AfterFunc(duration, func() { cancel(Ended("duration")) })
	}
	return ctx, cancel
}

// Attach samples the processes that match the job's selector, until they or ctx end.
func (j *Job) Attach(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	found, err := j.find()
	if err != nil {
		return err
	}
	m, reason := NewMonitor(false, j.Warn, j.Observe), Ended("error")
	var trace *recording
	defer func() { err = errors.Join(err, m.Close(string(reason)), trace.close(j.command), Failure(ctx)) }()
	var folder *state.Folder
	if j.StateDir != "" {
		if folder, err = state.Open(j.StateDir, j.Warn); err != nil {
			return fmt.Errorf("--state-dir: %w", err)
		}
	}
	m.Rules.SetRules(j.Rules)
	if err := m.Start(j.Source, folder); err != nil {
		return err
	}
	if err := j.Events.Open(&m.Outputs, m.Status, cancel); err != nil {
		return err
	}
	target, err := m.Add(j.Target)
	if err != nil {
		return err
	}
	if trace, err = j.Trace.open(j.Target.Settings, target.phases.Library, cancel); err != nil {
		return err
	}
	if err := target.takeOnly(found, trace); err != nil {
		return err
	}
	if j.Started != nil {
		if err := j.Started(); err != nil {
			return err
		}
	}
	limited, stop := WithDuration(ctx, j.Duration)
	defer stop(nil)
	err = m.Run(limited, func() bool { return target.Instances() > 0 })
	if errors.As(context.Cause(limited), &reason); err == nil && reason == launch.LeftRunning {
		// The collector may not have read the command's exit yet. One more round does, and ends the
		// instance if it has no process left.
		read := false
		m.Do(func() { read = true })
		err = m.Run(context.Background(), func() bool { return !read })
	}
	return err
}

// find returns the processes to start with, and names the target if it has no name.
func (j *Job) find() (_ []match, err error) {
	selector := j.Target.Selector
	pids, name := proc.All(), selector.Title()
	if selector.PID != 0 {
		if j.Target.Selector.PID, name, err = collector.Identify(selector.PID); err != nil {
			return nil, err
		}
		pids = []int{j.Target.Selector.PID}
	}
	j.Target.Sampling.Name = cmp.Or(j.Target.Sampling.Name, name)
	target := newTarget(j.Target, nil)
	found := matchProcesses(pids, []*Target{target})
	switch {
	case found != nil:
		return found, nil
	case target.nearMiss != nil:
		return nil, fmt.Errorf("no running process has %s: %w", selector, target.nearMiss)
	}
	return nil, fmt.Errorf("no running process has %s: check with `ps -eo pid,comm,cgroup`, or have `phased daemon` wait for one", selector)
}

// Launch runs the job on a new command, and returns the command's wait status. It waits for the command
// even if sampling ends first.
func (j *Job) Launch(args []string) (syscall.WaitStatus, error) {
	command, err := launch.StandIn(args)
	if err != nil {
		return 0, err
	}
	defer command.Close()
	j.Target.Selector.PID, j.Target.Sampling.Name, j.Target.Sampling.AwaitExec = command.Pid, filepath.Base(args[0]), true
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	j.Started = func() error {
		j.command = command
		go func() {
			command.Wait()
			cancel(Ended(launch.LeftRunning)) // an instance with no process left ends by itself, as exited
		}()
		return command.Start()
	}
	if err = j.Attach(ctx); j.command == nil {
		return 0, err
	}
	return j.outcome(command.Wait, err), nil
}

// RecordExactly single-steps a new command into the job's trace, and returns how the command ended.
func (j *Job) RecordExactly(args []string, progress func(words int64)) (syscall.WaitStatus, error) {
	ctx, cancel := WithDuration(context.Background(), j.Duration)
	defer cancel(nil)
	trace, err := j.Trace.open(j.Target.Settings, nil, cancel)
	if err != nil {
		return 0, err
	}
	command, err := launch.StandIn(args)
	if err != nil {
		return 0, errors.Join(err, trace.close(nil))
	}
	defer command.Close()
	status, err := exact.Record(ctx, command, filepath.Base(args[0]), trace, progress)
	return j.outcome(func() syscall.WaitStatus { return status }, errors.Join(err, trace.close(command), Failure(ctx))), nil
}

// outcome returns the command's status, or a failure if the command succeeded and the job did not.
// It reports err before it waits, since the command may keep running for a long time.
func (j *Job) outcome(wait func() syscall.WaitStatus, err error) syscall.WaitStatus {
	if err == nil {
		return wait()
	}
	j.Warn(err)
	return cmp.Or(wait(), launch.Failed)
}
