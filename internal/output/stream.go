// Package output sends events to their readers: a pipe, a log file or the clients of a socket.
package output

import (
	"encoding/json"
	"io"
	"os"

	"golang.org/x/term"

	"phased/event"
)

// Format is how a stream writes events.
type Format string

// The formats.
const (
	JSON Format = "json"
	Text Format = "text"
)

// IsTerminal reports whether w is a terminal.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// FormatFor returns text for a terminal, and JSON for anything else.
func FormatFor(w io.Writer) Format {
	if IsTerminal(w) {
		return Text
	}
	return JSON
}

// A Stream numbers events and writes each as one line, with one write.
type Stream struct {
	w       io.Writer
	format  Format
	seq     uint64
	summary *summary // nil if the stream closes with none
}

// NewStream returns a stream that writes to w.
func NewStream(w io.Writer, format Format) *Stream { return &Stream{w: w, format: format} }

// Write writes one event.
func (s *Stream) Write(e event.Event) (err error) {
	e.V, e.Seq = event.Version, s.seq+1
	if s.summary != nil {
		s.summary.add(&e)
	}
	if s.format == Text {
		_, err = io.WriteString(s.w, e.String()+"\n")
	} else {
		var line []byte
		if line, err = json.Marshal(e); err == nil {
			_, err = s.w.Write(append(line, '\n'))
		}
	}
	if err == nil {
		s.seq++
	}
	return err
}

// summarise makes a text stream close with a summary.
func (s *Stream) summarise() {
	if s.format == Text {
		s.summary = &summary{attached: map[InstanceKey]*event.Event{}, targets: map[InstanceKey]*targetSummary{}}
	}
}

// end writes the summary, if there is to be one.
func (s *Stream) end() {
	if s.summary != nil {
		_, _ = io.WriteString(s.w, s.summary.String()) // a failure would have shown at the last event
	}
}
