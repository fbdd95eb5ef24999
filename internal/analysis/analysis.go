// Package analysis studies a saved profile, for the commands that explain, report, export and sweep it.
// It reads the profile twice: the first pass finds the phases, and the second sums up the samples in each.
package analysis

import (
	"context"
	"fmt"
	"io"

	"phased/internal/analysis/digest"
	"phased/internal/analysis/executable"
	"phased/internal/analysis/explain"
	"phased/internal/analysis/export"
	"phased/internal/analysis/study"
	"phased/internal/profile/input"
	"phased/internal/profile/trace"
	"phased/internal/session"
	"phased/word/profile"
)

// An Analysis holds the busiest instance of a saved profile, and that instance's phases.
type Analysis struct {
	Timeline *digest.Timeline

	profile  *input.Profile
	files    *executable.Files
	warn     func(error)
	warnings []error
}

// A timelineSink is a session whose events build a timeline.
type timelineSink struct {
	profile.Sink
	timeline digest.Timeline
}

func (t *timelineSink) Event(text []byte) { profile.SendEvent(t.Sink, text) }

// Open makes the first pass over a file. Adjust may change the settings that it was recorded with.
// Open fails if one of the required phases is not found.
func Open(path string, options input.Options, adjust session.Adjustments, required []int) (*Analysis, error) {
	const mostWarnings = 10
	a := &Analysis{files: executable.Under(options.Sysroot), warn: options.Warn}
	options.Paths = true
	options.Warn = func(err error) {
		if a.warn(err); len(a.warnings) < mostWarnings {
			a.warnings = append(a.warnings, err)
		}
	}
	p, sink, err := input.OpenBusiest(context.Background(), path, options, func(recorded trace.Context) (_ profile.Sink, err error) {
		t := new(timelineSink)
		t.Sink, err = session.Replay(recorded, adjust, t.timeline.Add)
		return t, err
	})
	if err != nil {
		return nil, err
	}
	a.Timeline, a.profile = &sink.(*timelineSink).timeline, p
	for _, id := range required {
		if known := a.Timeline.IDs(); a.Timeline.Phases[id] == nil {
			a.Close()
			return nil, fmt.Errorf("the profile has no phase %d: give one of %v", id, known[:min(len(known), 30)])
		}
	}
	return a, nil
}

// Close closes the profile and the programs that it names.
func (a *Analysis) Close() {
	a.files.Close()
	_ = a.profile.Close() // the file was only read
}

func (a *Analysis) play(sinks ...profile.Sink) error {
	return a.profile.Play(context.Background(), profile.Tee(sinks))
}

// Warnings returns what was amiss in reading the profile.
func (a *Analysis) Warnings() []error { return a.warnings }

// Explainer makes the second pass.
func (a *Analysis) Explainer() (explain.Explainer, error) { return a.explainer(nil) }

func (a *Analysis) explainer(counted digest.StackCounter, others ...profile.Sink) (explain.Explainer, error) {
	d := digest.New(a.Timeline, digest.WithMoves|digest.WithStacks|digest.WithWaits)
	d.Counted = counted
	return explain.Explainer{Digest: d, Files: a.files}, a.play(append(others, d)...)
}

// ExplainerWithStudy is like Explainer, and makes the paper's study in the same pass. It also plays the profile into
// another sink, and shows it each stack. If the profile is too short for a study, it warns and returns a nil one.
func (a *Analysis) ExplainerWithStudy(grid study.Grid, other profile.Sink, counted digest.StackCounter) (explain.Explainer, *study.Study, error) {
	sweep, err := study.NewSweep(grid, a.profile.Words)
	if err != nil {
		a.warn(fmt.Errorf("the page has no study: %w", err))
		x, err := a.explainer(counted, other)
		return x, nil, err
	}
	x, err := a.explainer(counted, other, sweep)
	if err != nil {
		return x, nil, err
	}
	return x, sweep.Study(), nil
}

// Export writes the given phases as pprof, folded, perfetto, bolt, branches or words. Only bolt uses the
// object. Only words needs a second file, for its methods. Only pprof and folded can show waits.
func (a *Analysis) Export(files []io.Writer, format, object string, waits bool, phases []int) error {
	w := files[0]
	switch format {
	case "perfetto":
		return export.Perfetto(w, a.Timeline, phases)
	case "words":
		return export.Words(w, files[1], a.Timeline, phases, a.play)
	}
	detail := digest.WithMoves
	switch format {
	case "pprof":
		detail = digest.WithStacks | digest.WithInstructions
	case "folded":
		detail = digest.WithStacks
	}
	d, err := sumUp(a.Timeline, detail, waits, func(d profile.Sink) error { return a.play(d) })
	switch {
	case err != nil:
		return err
	case format == "pprof":
		return export.Pprof(w, d, phases)
	case format == "folded":
		return export.Folded(w, d, phases)
	case format == "bolt":
		return export.Bolt(w, d, phases, a.files, object, a.warn)
	}
	return export.Branches(w, d, phases)
}

// SaveTrace writes the busiest instance of a profile as a trace.
func SaveTrace(to session.TraceFile, path string, options input.Options, adjust session.Adjustments) error {
	options.Paths = true
	p, err := openBusiest(path, options)
	if err != nil {
		return err
	}
	defer p.Close()
	return to.Copy(p.Recorded, adjust, func(sink profile.Sink) error { return p.Play(context.Background(), sink) })
}

// openBusiest makes a first pass that only counts the words.
func openBusiest(path string, options input.Options) (*input.Profile, error) {
	p, _, err := input.OpenBusiest(context.Background(), path, options, func(trace.Context) (profile.Sink, error) { return profile.Discard{}, nil })
	return p, err
}

// sumUp returns the digest of what play plays. With waits, its stacks are those of waiting threads.
func sumUp(timeline *digest.Timeline, detail digest.Detail, waits bool, play func(profile.Sink) error) (*digest.Digest, error) {
	if waits {
		detail = digest.WithWaits
	}
	d := digest.New(timeline, detail)
	err := play(d)
	if err == nil && waits {
		err = d.ShowWaits()
	}
	return d, err
}

// Fold writes the folded stacks of all the processes in a file. It needs no phases, so it reads the file once.
func Fold(w io.Writer, path string, waits bool, options input.Options, adjust session.Adjustments) error {
	d, err := sumUp(new(digest.Timeline), digest.WithStacks, waits, func(d profile.Sink) error {
		return input.Play(context.Background(), path, options, func(recorded trace.Context) (_ profile.Sink, err error) {
			if adjust.Given { // They change nothing here, but wrong ones are refused as for any format.
				_, err = session.Replay(recorded, adjust, nil)
			}
			return d, err
		})
	})
	if err != nil {
		return err
	}
	return export.Folded(w, d, []int{0})
}

// Sweep makes the paper's study of a file.
func Sweep(path string, options input.Options, grid study.Grid) (*study.Study, error) {
	p, err := openBusiest(path, options)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	sweep, err := newSweep(grid, p.Words, options.Warn)
	if err != nil {
		return nil, err
	}
	if err := p.Play(context.Background(), sweep); err != nil {
		return nil, err
	}
	return sweep.Study(), nil
}

// newSweep returns a sweep, and warns if the profile is too short for all of the grid's chunk sizes.
func newSweep(grid study.Grid, words int64, warn func(error)) (*study.Sweep, error) {
	if sizes, err := grid.ChunkSizesFor(words); err == nil && grid.ChunkSizes == nil && len(sizes) < grid.Sizes {
		warn(fmt.Errorf("%d words are too few for %d chunk sizes: trying %d", words, grid.Sizes, len(sizes)))
	}
	return study.NewSweep(grid, words)
}
