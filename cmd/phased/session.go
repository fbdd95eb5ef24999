package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/google/shlex"
	"github.com/spf13/cobra"

	"phased/collector"
	"phased/event"
	"phased/internal/discover"
	"phased/internal/launch"
	"phased/internal/observer"
	"phased/internal/profile"
	"phased/internal/rules"
	"phased/internal/sink"
	"phased/internal/state"
	"phased/internal/watcher"
)

// A session samples one live target: it is attach, run and record, less how the target comes to be.
type session struct {
	sampling  samplingFlags
	detection detectorFlags
	output    outputFlags
	recording recordingFlags
	stateDir  string
	exec      string

	wish     watcher.Wish
	rules    []rules.Rule
	events   *os.File     // where events go by default; nil to drop them
	attached func() error // called once sampling has begun
	ran      func() bool  // whether the command that was started could be run
}

// ended is a reason to stop that is no failure. It is the reason in the detach event.
type ended string

func (e ended) Error() string { return string(e) }

// failure returns why ctx was cancelled, if that was a failure.
func failure(ctx context.Context) error {
	cause := context.Cause(ctx)
	if errors.As(cause, new(ended)) || errors.Is(cause, errReaderGone) {
		return nil
	}
	return cause
}

func (s *session) register(cmd *cobra.Command) {
	s.sampling.register(cmd)
	s.detection.register(cmd)
}

// registerOutputs adds the flags of the commands whose result is events.
func (s *session) registerOutputs(cmd *cobra.Command) {
	s.output.register(cmd)
	s.recording.register(cmd, "record", "")
	cmd.Flags().StringVar(&s.stateDir, "state-dir", "", "keep known phases in this `folder`, so that ids last from run to run")
	cmd.Flags().StringVar(&s.exec, "exec", "", "run this `command` at the start of each phase, with no shell")
}

// prepare checks the flags.
func (s *session) prepare(cmd *cobra.Command) (err error) {
	if s.wish.Spec, err = s.sampling.spec(cmd); err != nil {
		return err
	}
	if cmd.Flags().Changed("exec") {
		words, err := shlex.Split(s.exec)
		if err != nil || len(words) == 0 {
			return misusef("--exec needs a command, with each of its quotes closed")
		}
		if _, err := launch.Find(words[0]); err != nil {
			return misusef("--exec: %w", err)
		}
		s.rules = []rules.Rule{{Run: words}}
	}
	s.wish.Settings, err = s.detection.over(observer.Defaults())
	return err
}

// run samples until the target or ctx ends.
func (s *session) run(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	found, err := s.find()
	if err != nil {
		return err
	}
	options := watcher.Options{Options: collector.Options{Source: s.sampling.source, Warn: warn}}
	if s.stateDir != "" {
		if options.State, err = state.Open(s.stateDir, warn); err != nil {
			return fmt.Errorf("--state-dir: %w", err)
		}
	}
	var out sink.Outlets
	engine := rules.Start(false, warn)
	engine.SetRules(s.rules)
	options.Held = engine.Advance
	var hints hinter
	if sink.IsTerminal(os.Stderr) { // elsewhere it may be carrying JSON
		hints.say = warn
	}
	options.Send = func(e *event.Event) {
		hints.see(e)
		out.Send(e)
		engine.Send(e)
	}
	defer func() { err = errors.Join(err, engine.Close(), out.Close(), failure(ctx)) }()
	w, err := watcher.New(options)
	if err != nil {
		return err
	}
	if s.events != nil {
		err = s.output.open(&out, s.events, w.Status, cancel)
	}
	if err != nil {
		return errors.Join(err, w.Stop(""))
	}
	return s.sample(ctx, cancel, w, found)
}

// keepToOneCore suits sampling, which needs a hundredth of one: with more, the runtime wakes a second
// thread for each goroutine that starts, and keeps memory for each core.
func keepToOneCore() { runtime.GOMAXPROCS(1) }

// A finding is a process that the target's selector matches.
type finding struct {
	*discover.Process
	group string
}

// find returns the processes to start with, and names the target if it has no name.
func (s *session) find() (found []finding, err error) {
	selector, spec := s.wish.Selector.Normalised(), &s.wish.Spec
	pids, name := discover.All(), s.wish.Selector.Title()
	if selector.PID != 0 {
		if selector.PID, name, err = collector.Identify(selector.PID); err != nil {
			return nil, err
		}
		pids = []int{selector.PID}
	}
	spec.Name = cmp.Or(spec.Name, name)
	for _, pid := range pids {
		process := discover.Look(pid)
		if group, ok := selector.Match(process); ok {
			found = append(found, finding{process, group})
		}
	}
	if found == nil {
		return nil, fmt.Errorf("no running process has %s: check with `ps -eo pid,comm,cgroup`, or have `phased daemon` wait for one", s.wish.Selector)
	}
	slices.SortFunc(found, func(a, b finding) int { return discover.OldestFirst(a.Process, b.Process) })
	return found, nil
}

func (s *session) sample(ctx context.Context, cancel context.CancelCauseFunc, w *watcher.Watcher, found []finding) (err error) {
	reason, saving := ended("error"), (*recording)(nil)
	defer func() { err = errors.Join(err, w.Stop(string(reason)), saving.close(s.ran == nil || s.ran())) }()
	target, err := w.Add(s.wish)
	if err != nil {
		return err
	}
	if saving, err = s.recording.open(s.wish.Settings, target.Known(), cancel); err != nil {
		return err
	}
	var trace profile.Sink
	if saving != nil {
		trace = saving
	}
	if err := target.Attach(found[0].Process, found[0].group, trace); err != nil {
		return err
	}
	for _, other := range found[1:] {
		if saving != nil && !w.Has(other.PID) && (other.group == "" || other.group != found[0].group) {
			return fmt.Errorf("pids %d and %d both match, and a trace holds one target: choose with -p PID", found[0].PID, other.PID)
		}
		target.Take(other.Process, other.group)
	}
	target.Closed = true
	keepToOneCore()
	if s.attached != nil {
		if err := s.attached(); err != nil {
			return err
		}
	}
	ctx, stop := limit(ctx, s.sampling.duration)
	defer stop(nil)
	err = w.Run(ctx, func() bool { return target.Instances() > 0 })
	if errors.As(context.Cause(ctx), &reason); err == nil && reason == launch.LeftRunning {
		// The command's exit may be unread. One more round ends its instance if no process is left.
		read := false
		w.Do(func() { read = true })
		err = w.Run(context.Background(), func() bool { return !read })
	}
	return err
}
