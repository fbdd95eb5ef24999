// Package ui shows progress and the daemon's state on a terminal, and holds what top and the report share.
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

// A Progress is a line on a terminal that shows how far a job has got. A nil Progress shows nothing.
type Progress struct {
	terminal io.Writer
	next     time.Time
	shown    bool
}

// NewProgress returns a Progress on the file if that is a terminal, and otherwise nil.
func NewProgress(file *os.File) *Progress {
	if !term.IsTerminal(int(file.Fd())) {
		return nil
	}
	return &Progress{terminal: file, next: time.Now().Add(quietFor)}
}

// Show replaces the line, unless it was replaced a moment ago.
func (p *Progress) Show(format string, args ...any) {
	if p == nil || time.Now().Before(p.next) {
		return
	}
	p.next, p.shown = time.Now().Add(interval), true
	fmt.Fprintf(p.terminal, "\r"+format+"\x1b[K", args...)
}

// Clear removes the line, to make way for other output.
func (p *Progress) Clear() {
	if p != nil && p.shown {
		p.shown = false
		fmt.Fprint(p.terminal, "\r\x1b[K")
	}
}

// Reader shows how much of r has been read, as a share of size if that is known.
func (p *Progress) Reader(r io.Reader, doing string, size int64) io.Reader {
	if p == nil {
		return r
	}
	return &reader{Reader: r, progress: p, doing: doing, size: size}
}

type reader struct {
	io.Reader
	progress   *Progress
	doing      string
	done, size int64
}

func (r *reader) Read(buf []byte) (int, error) {
	n, err := r.Reader.Read(buf)
	if r.done += int64(n); r.size > 0 {
		r.progress.Show("%s: %d%%", r.doing, 100*r.done/r.size)
	} else {
		r.progress.Show("%s: %d MB", r.doing, r.done>>20)
	}
	return n, err
}
