package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"phased/collector"
	"phased/event"
	"phased/internal/observer"
	"phased/internal/profile"
)

// A session samples one live target: it is attach, run and record, less how the target comes to be.
type session struct {
	sampling  samplingFlags
	detection detectorFlags
	output    outputFlags
	recording recordingFlags

	spec     collector.Spec
	settings observer.Settings
	events   *os.File           // where events go by default; nil to drop them
	attached func() error       // called once sampling has begun
	observe  func(*event.Event) // sees each event too
}

// ended is a reason to stop that is no failure. It is the reason in the detach event.
type ended string

func (e ended) Error() string { return string(e) }

func (s *session) register(cmd *cobra.Command) {
	s.sampling.register(cmd)
	s.detection.register(cmd)
}

// registerOutputs adds the flags of the commands whose result is events.
func (s *session) registerOutputs(cmd *cobra.Command) {
	s.output.register(cmd)
	s.recording.register(cmd, "record", "")
}

// prepare checks the flags.
func (s *session) prepare(cmd *cobra.Command) (err error) {
	if s.spec, err = s.sampling.spec(cmd); err != nil {
		return err
	}
	s.spec.Paths = s.recording.path != ""
	s.settings, err = s.detection.over(observer.Defaults())
	return err
}

// run samples until the target or ctx ends.
func (s *session) run(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	out := new(output)
	if s.events != nil {
		if out, err = s.output.open(s.events, true, cancel); err != nil {
			return err
		}
	}
	sink := &liveSink{observer: observer.New(s.settings, func(e *event.Event) {
		out.send(e)
		if s.observe != nil {
			s.observe(e)
		}
	})}
	sink.Tee = profile.Tee{sink.observer}
	recording, err := s.recording.open(s.settings, cancel)
	if err == nil {
		if recording != nil {
			sink.Tee = append(sink.Tee, recording)
		}
		err = errors.Join(s.sample(ctx, sink), recording.close())
	}
	return errors.Join(err, out.close(), failure(ctx))
}

func (s *session) sample(ctx context.Context, sink collector.Sink) (err error) {
	c, err := collector.New(collector.Options{Source: s.sampling.source, Warn: warn})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Close()) }()
	target, err := c.Attach(s.spec, sink)
	if err == nil && s.attached != nil {
		err = s.attached()
	}
	if err != nil {
		return err
	}
	ctx, cancel := s.sampling.limit(ctx)
	defer cancel(nil)
	err = c.Run(ctx, func() bool { return !target.Ended() })
	reason := ended("error")
	errors.As(context.Cause(ctx), &reason)
	target.Detach(string(reason))
	return err
}

// failure returns why ctx was cancelled, if that was a failure.
func failure(ctx context.Context) error {
	cause := context.Cause(ctx)
	if errors.As(cause, new(ended)) || errors.Is(cause, errReaderGone) {
		return nil
	}
	return cause
}

// A liveSink feeds the observer, and a trace if there is one.
type liveSink struct {
	profile.Tee
	observer *observer.Observer
}

// recordingLatency keeps what a killed recorder loses under a second.
const recordingLatency = 250 * time.Millisecond

func (s *liveSink) Pace() profile.Pace {
	pace := s.observer.Pace()
	if len(s.Tee) > 1 {
		pace.Latency = min(pace.Latency, recordingLatency)
	}
	return pace
}
