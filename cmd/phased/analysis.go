package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"phased/internal/analysis/digest"
	"phased/internal/analysis/executable"
	"phased/internal/analysis/explain"
	"phased/internal/profile/input"
	"phased/internal/profile/trace"
	"phased/internal/session"
	"phased/word/profile"
)

// An analysis is what explain, report and export have in common: a profile, and its phases.
type analysis struct {
	reading   inputFlags
	detection detectorFlags

	profile  *input.Profile
	timeline *digest.Timeline
	files    *executable.Files
}

func (a *analysis) register(cmd *cobra.Command) {
	a.reading.register(cmd)
	a.detection.register(cmd)
}

// A timer is a sink that finds a target's timeline.
type timer struct {
	profile.Sink
	timeline digest.Timeline
}

// open plays a file once, to find the phases of its busiest target.
func (a *analysis) open(path string) error {
	p, sink, err := a.reading.survey(context.Background(), path, func(recorded trace.Context) (_ profile.Sink, err error) {
		t := new(timer)
		t.Sink, err = session.Replay(recorded, a.detection.over, t.timeline.Add)
		return t, err
	})
	if err == nil {
		a.profile, a.timeline, a.files = p, &sink.(*timer).timeline, executable.Under(a.reading.Sysroot)
	}
	return err
}

func (a *analysis) close() {
	a.files.Close()
	_ = a.profile.Close() // only read
}

// digest plays the file again, into a digest and any other sinks.
func (a *analysis) digest(moves bool, others ...profile.Sink) (explain.Explainer, error) {
	d := digest.New(a.timeline, moves)
	return explain.Explainer{Digest: d, Files: a.files}, a.profile.Play(context.Background(), append(profile.Tee{d}, others...))
}

func (a *analysis) checkPhases(ids ...int) error {
	for _, id := range ids {
		if known := a.timeline.IDs(); a.timeline.Phases[id] == nil {
			return fmt.Errorf("the profile has no phase %d: give one of %v", id, known[:min(len(known), 30)])
		}
	}
	return nil
}
