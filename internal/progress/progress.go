// Package progress keeps one line on a terminal up to date during a long job.
package progress

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"
)

const (
	quietFor = 500 * time.Millisecond // a job that is over sooner shows nothing
	interval = 100 * time.Millisecond
)

// A Line shows progress. A nil Line shows nothing.
type Line struct {
	terminal io.Writer
	next     time.Time
	shown    bool
}

// On returns a line on the file if that is a terminal, and otherwise nil.
func On(file *os.File) *Line {
	if !term.IsTerminal(int(file.Fd())) {
		return nil
	}
	return &Line{terminal: file, next: time.Now().Add(quietFor)}
}

// Show replaces the line, unless it was replaced a moment ago.
func (l *Line) Show(format string, args ...any) {
	if l == nil || time.Now().Before(l.next) {
		return
	}
	l.next, l.shown = time.Now().Add(interval), true
	fmt.Fprintf(l.terminal, "\r"+format+"\x1b[K", args...)
}

// Clear removes the line, to make way for other output.
func (l *Line) Clear() {
	if l != nil && l.shown {
		l.shown = false
		fmt.Fprint(l.terminal, "\r\x1b[K")
	}
}

// Reader shows how much of r has been read, as a share of size if that is known.
func (l *Line) Reader(r io.Reader, doing string, size int64) io.Reader {
	if l == nil {
		return r
	}
	return &reader{Reader: r, line: l, doing: doing, size: size}
}

type reader struct {
	io.Reader
	line       *Line
	doing      string
	done, size int64
}

func (r *reader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if r.done += int64(n); r.size > 0 {
		r.line.Show("%s: %d%%", r.doing, 100*r.done/r.size)
	} else {
		r.line.Show("%s: %d MB", r.doing, r.done>>20)
	}
	return n, err
}
