package input

import (
	"bytes"
	"errors"

	"phased/internal/profile/perfdata"
	"phased/internal/profile/trace"
	"phased/word/profile"
)

// Unwinding and naming make a perf.data file slow to read, so its first instances are kept in memory as traces, for
// later passes. One that has no copy is read from the file again.
const (
	maxCopies      = 16
	maxCopiedBytes = 32 << 20 // of each
)

type traceCopy struct{ data bytes.Buffer }

func (c *traceCopy) Write(p []byte) (int, error) {
	if c.data.Len()+len(p) > maxCopiedBytes {
		return 0, errors.New("the copy is too large")
	}
	return c.data.Write(p)
}

// keepCopy returns a sink that also copies the profile, if that is worth while.
func (p *Profile) keepCopy(sink profile.Sink) profile.Sink {
	if p.Transport != perfdata.Transport || p.Recorded.Announced || p.ordinal >= maxCopies {
		return sink
	}
	p.copied = new(traceCopy)
	return profile.Tee{sink, trace.NewWriter(p.copied, trace.Context{Segment: true}, func(error) { p.copied = nil })}
}

func (c *traceCopy) play(sink profile.Sink) error {
	return trace.Read(bytes.NewReader(c.data.Bytes()), func(trace.Context) (profile.Sink, error) { return sink, nil }, func(error) {})
}
