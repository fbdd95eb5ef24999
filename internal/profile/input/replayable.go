package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"phased/internal/profile/trace"
	"phased/word/profile"
)

// A Profile is one instance's profile in a file, which can be played repeatedly.
type Profile struct {
	profile.Header // as it was first played
	Words          int64
	Recorded       trace.Context

	source
	ordinal int        // the instance's position among those in the file
	copied  *traceCopy // nil if there is none
}

// A source can be played repeatedly. It gives its warnings only the first time.
type source struct {
	play  func(context.Context, Opener) error
	close func() error
}

func openSource(path string, options Options) (source, error) {
	if h := options.History; h != nil {
		return source{func(_ context.Context, open Opener) error { return h.PlayJoined(open) }, h.Close}, nil
	}
	file, err := openSeekable(path)
	if err != nil {
		return source{}, explain(path, err)
	}
	played := false
	return source{func(ctx context.Context, open Opener) error {
		if played {
			if _, err := file.Seek(0, io.SeekStart); err != nil {
				return err
			}
			options.Warn = func(error) {}
		}
		played = true
		return playFile(ctx, path, file, options, open)
	}, file.Close}, nil
}

// A counter is a sink that counts one instance's words and passes them on.
type counter struct {
	profile.Sink
	Profile
	opened profile.Sink
}

func (c *counter) Begin(h profile.Header) {
	c.Header = h
	c.Sink = c.keepCopy(c.opened)
	c.Sink.Begin(h)
}

func (c *counter) Event(text []byte) { profile.SendEvent(c.Sink, text) }

func (c *counter) Sample(s *profile.Sample) {
	c.Words += int64(len(s.Words))
	c.Sink.Sample(s)
}

// OpenBusiest plays a file once, and returns the instance with the most words and the sink that open returned for it. A
// pipe is first copied to a temporary file, so that it can be played again.
func OpenBusiest(ctx context.Context, path string, options Options, open Opener) (*Profile, profile.Sink, error) {
	from, err := openSource(path, options)
	if err != nil {
		return nil, nil, err
	}
	var all []*counter
	err = from.play(ctx, func(recorded trace.Context) (profile.Sink, error) {
		sink, err := open(recorded)
		all = append(all, &counter{sink, Profile{Recorded: recorded, source: from, ordinal: len(all)}, sink})
		return all[len(all)-1], err
	})
	if err != nil {
		return nil, nil, errors.Join(err, from.close())
	}
	busiest := slices.MaxFunc(all, func(a, b *counter) int { return cmp.Compare(a.Words, b.Words) })
	if len(all) > 1 {
		options.Warn(fmt.Errorf("%s has %d processes, of which %s (pid %d) is the busiest: choose another with -p", path, len(all), busiest.Target, busiest.PID))
	}
	busiest.Sink = nil // the writer of its copy has large tables
	return &busiest.Profile, busiest.opened, nil
}

func openSeekable(path string) (*os.File, error) {
	file, err := openFile(path)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || info.Mode().IsRegular() || info.IsDir() {
		return file, err
	}
	defer file.Close()
	return spool(file)
}

// spool copies a pipe to an unlinked temporary file.
func spool(in io.Reader) (*os.File, error) {
	file, err := os.CreateTemp("", "phased-")
	if err != nil {
		return nil, err
	}
	if err = os.Remove(file.Name()); err == nil {
		_, err = io.Copy(file, in)
	}
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Play plays the profile into a sink.
func (p *Profile) Play(ctx context.Context, sink profile.Sink) error {
	if p.copied != nil {
		return p.copied.play(sink)
	}
	opened := 0
	return p.play(ctx, func(trace.Context) (profile.Sink, error) {
		if opened++; opened-1 == p.ordinal {
			return &truncator{Sink: sink, words: p.Words}, nil
		}
		return profile.Discard{}, nil
	})
}

// A truncator is a sink that drops the samples after a number of words, so that a file that is still being
// recorded plays the same each time.
type truncator struct {
	profile.Sink
	words int64
}

func (t *truncator) Event(text []byte) { profile.SendEvent(t.Sink, text) }

func (t *truncator) Sample(s *profile.Sample) {
	if t.words -= int64(len(s.Words)); t.words >= 0 {
		t.Sink.Sample(s)
	}
}

// Close closes the file.
func (p *Profile) Close() error { return p.close() }
