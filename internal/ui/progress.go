// Package ui holds what the terminal views and the report have in common.
package ui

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

// A Progress shows progress. A nil Progress shows nothing.
type Progress struct {
	terminal io.Writer
	next     time.Time
	shown    bool
}

// NewProgress returns a line on the file if that is a terminal, and otherwise nil.
func NewProgress(file *os.File) *Progress {
	if !term.IsTerminal(int(file.Fd())) {
		return nil
	}
	return &Progress{terminal: file, next: time.Now().Add(quietFor)}
}

// Show replaces the line, unless it was replaced a moment ago.
func (l *Progress) Show(format string, args ...any) {
	if l == nil || time.Now().Before(l.next) {
		return
	}
	l.next, l.shown = time.Now().Add(interval), true
	fmt.Fprintf(l.terminal, "\r"+format+"\x1b[K", args...)
}

// Clear removes the line, to make way for other output.
func (l *Progress) Clear() {
	if l != nil && l.shown {
		l.shown = false
		fmt.Fprint(l.terminal, "\r\x1b[K")
	}
}

// Reader shows how much of r has been read, as a share of size if that is known.
func (l *Progress) Reader(r io.Reader, doing string, size int64) io.Reader {
	if l == nil {
		return r
	}
	return &reader{Reader: r, line: l, doing: doing, size: size}
}

type reader struct {
	io.Reader
	line       *Progress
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
