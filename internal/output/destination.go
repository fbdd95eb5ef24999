package output

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"phased/event"
)

// ErrReaderGone ends a command quietly, as `phased attach | head` expects.
var ErrReaderGone = errors.New("the reader of the events has gone")

// A Destination says where a command's events go.
type Destination struct {
	Format   Format // if empty, it depends on the file
	File     string
	Socket   string
	Summary  bool     // close text with a table of the phases
	Standard *os.File // used if there is neither a file nor a socket
}

// FormatFor returns the chosen format, or the default for w if none was chosen.
func (d Destination) FormatFor(w io.Writer) Format { return cmp.Or(d.Format, FormatFor(w)) }

// Open adds the destination to set. If a write fails later, cancel is called with the error. A non-nil
// status means that the events are live, so they are queued. Otherwise Send waits for the reader.
func (d Destination) Open(set *Set, status StatusFunc, cancel context.CancelCauseFunc) (err error) {
	live := status != nil
	if !live {
		status = func(string) event.Report { return event.Report{Targets: []event.TargetStatus{}} }
	}
	if d.Socket != "" {
		if set.Socket, err = Listen(d.Socket, status); err != nil {
			return fmt.Errorf("--socket: %w", err)
		}
	}
	w, err := d.openFile(set, cancel)
	if w == nil {
		return err
	}
	failed := func(err error) bool {
		if errors.Is(err, syscall.EPIPE) {
			cancel(ErrReaderGone)
		}
		cancel(fmt.Errorf("cannot write events: %w", err))
		return false
	}
	stream := NewStream(w, d.FormatFor(w))
	if d.Summary {
		stream.summarise()
	}
	if live {
		set.Queue = NewQueue(stream, failed)
	} else {
		set.direct = stream
		set.Direct = func(e *event.Event) {
			if err := stream.Write(*e); err != nil {
				failed(err)
			}
		}
	}
	return nil
}

// openFile returns nil if the events go only to a socket.
func (d Destination) openFile(set *Set, cancel context.CancelCauseFunc) (_ io.Writer, err error) {
	const use = "the stream of events"
	switch {
	case d.File == "-":
		d.Standard = os.Stdout
	case d.File != "":
		if err := CheckPath(d.File); err != nil {
			return nil, err
		}
		if set.Log, err = OpenLog(d.File); err != nil {
			return nil, fmt.Errorf("--output: %w: give a log that you can write to", err)
		}
		ClaimFile(set.Log.file, use)
		return set.Log, nil
	case d.Socket != "" || d.Standard == nil:
		return nil, nil
	}
	if d.Standard == os.Stdout {
		if err := CheckPath("-"); err != nil {
			return nil, err
		}
	}
	ClaimFile(d.Standard, use)
	watchPipe(d.Standard, cancel)
	return d.Standard, nil
}

// watchPipe calls cancel when a pipe's reader closes it, and keeps SIGPIPE from killing phased.
func watchPipe(file *os.File, cancel context.CancelCauseFunc) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if info, err := file.Stat(); err == nil && info.Mode()&os.ModeNamedPipe != 0 {
		go func() {
			if hungUp(file, -1) {
				cancel(ErrReaderGone)
			}
		}()
	}
}

// flushTime is how long a slow reader has for the last events.
const flushTime = 2 * time.Second

// A Set holds the outputs that a program's events go to. Any field may be nil.
type Set struct {
	Queue  *Queue
	Direct func(*event.Event) // used instead of Queue when Send should wait for the reader
	Log    *Log               // the file that Queue or Direct writes to
	Socket *Socket

	direct *Stream // that Direct writes to
}

// Send sends an event to every output.
func (s *Set) Send(e *event.Event) {
	if s.Queue != nil {
		s.Queue.Send(e)
	}
	if s.Direct != nil {
		s.Direct(e)
	}
	if s.Socket != nil {
		s.Socket.Send(e)
	}
}

// Close waits briefly for the readers to take the last events, and closes every output.
func (s *Set) Close() error {
	deadline := time.Now().Add(flushTime)
	if s.Queue != nil {
		s.Queue.Close(deadline)
	}
	if s.direct != nil {
		s.direct.end()
	}
	if s.Socket != nil {
		s.Socket.Close(deadline)
	}
	if s.Log != nil {
		return s.Log.Close()
	}
	return nil
}
