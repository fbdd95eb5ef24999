package output

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// maxUnwritten is how many bytes of diagnostics may wait for their reader.
	maxUnwritten = 4 << 20

	// promptWrite is how long a write may take before its reader counts as stalled.
	promptWrite = 100 * time.Millisecond
)

// Diagnostics queues text for a reader that may be slow, stalled or gone. A reader that falls too far
// behind loses text, and is told how much.
type Diagnostics struct {
	out io.Writer

	mu      sync.Mutex
	waiting []byte
	lost    int
	written chan struct{} // closed once nothing waits; nil while no write is under way
}

// Stderr returns the diagnostics that go to standard error.
var Stderr = sync.OnceValue(func() *Diagnostics {
	// The runtime ends a program that writes to a broken pipe through descriptor 2, but not through a copy.
	fd, err := unix.FcntlInt(2, unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return &Diagnostics{out: os.Stderr}
	}
	return &Diagnostics{out: os.NewFile(uintptr(fd), "standard error")}
})

// Write queues text. It never blocks and never fails.
func (d *Diagnostics) Write(text []byte) (int, error) {
	d.add(text)
	return len(text), nil
}

// Print queues a line. Unless the reader is already behind, Print waits briefly for the write, so that
// the line stays in order with the program's other output.
func (d *Diagnostics) Print(line string) {
	if d.add([]byte(line + "\n")) {
		d.Pause()
	}
}

func (d *Diagnostics) add(text []byte) (wasIdle bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.lost > 0 || len(d.waiting)+len(text) > maxUnwritten {
		d.lost += len(text)
	} else {
		d.waiting = append(d.waiting, text...)
	}
	if wasIdle = d.written == nil; wasIdle {
		d.written = make(chan struct{})
		go func() {
			for text := d.take(); text != nil; text = d.take() {
				_, _ = d.out.Write(text) // there is nowhere to report a failure
			}
		}()
	}
	return wasIdle
}

// take returns all the queued text. If it returns nil, the writing goroutine must end.
func (d *Diagnostics) take() (text []byte) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if text = d.waiting; d.lost > 0 {
		text = fmt.Appendf(text, "\nphased: %d bytes were dropped here, since standard error was read too slowly\n", d.lost)
	}
	if d.waiting, d.lost = nil, 0; text == nil {
		close(d.written)
		d.written = nil
	}
	return text
}

// Pause waits briefly for the queued text to be written.
func (d *Diagnostics) Pause() { d.await(promptWrite) }

// Flush waits longer than Pause, to let a slow reader catch up before the program exits.
func (d *Diagnostics) Flush() { d.await(flushTime) }

func (d *Diagnostics) await(limit time.Duration) {
	d.mu.Lock()
	written := d.written
	d.mu.Unlock()
	if written == nil {
		return
	}
	select {
	case <-written:
	case <-time.After(limit):
	}
}
