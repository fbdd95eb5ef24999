package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"phased/event"
	"phased/internal/sink"
)

// errReaderGone ends a command quietly, as `phased attach | head` expects.
var errReaderGone = errors.New("the reader of the events has gone")

// outputFlags say where events go.
type outputFlags struct {
	format sink.Format
	file   string
	socket string
}

func (f *outputFlags) registerFormat(cmd *cobra.Command) {
	choice(cmd, &f.format, "format", "by default, text on a terminal and json elsewhere", sink.Text, sink.JSON)
}

func (f *outputFlags) registerStream(cmd *cobra.Command) {
	f.registerFormat(cmd)
	cmd.Flags().StringVarP(&f.file, "output", "o", "", "append the events to this `file`")
}

func (f *outputFlags) register(cmd *cobra.Command) {
	f.registerStream(cmd)
	cmd.Flags().StringVar(&f.socket, "socket", "", "serve the events as JSON on a Unix socket at this `path`")
}

func (f *outputFlags) formatFor(w io.Writer) sink.Format { return cmp.Or(f.format, sink.FormatFor(w)) }

func (f *outputFlags) stream(w io.Writer) *sink.Stream { return sink.NewStream(w, f.formatFor(w)) }

// open opens the file and the socket, or uses standard if there is neither. A failure to write
// cancels with its cause. A live output, which is one with a status, never holds its sender up.
func (f *outputFlags) open(o *sink.Outlets, standard *os.File, status func() event.Report, cancel context.CancelCauseFunc) (err error) {
	live := status != nil
	if !live {
		status = func() event.Report { return event.Report{Targets: []event.TargetStatus{}} }
	}
	if f.socket != "" {
		if o.Socket, err = sink.Listen(f.socket, status); err != nil {
			return fmt.Errorf("--socket: %w", err)
		}
	}
	var stream *sink.Stream
	switch {
	case f.file == "-":
		standard = os.Stdout
		fallthrough
	case f.file == "" && f.socket == "":
		if standard == os.Stdout {
			if err := checkOutput("-"); err != nil {
				return err
			}
		}
		claimFile(standard, "the stream of events")
		stream = f.stream(standard)
		watchPipe(standard, cancel)
	case f.file != "":
		if err := checkOutput(f.file); err != nil {
			return err
		}
		if o.Log, err = sink.OpenLog(f.file); err != nil {
			return fmt.Errorf("--output: %w: give a log that you can write to", err)
		}
		claimFile(o.Log.File(), "the stream of events")
		stream = f.stream(o.Log)
	default:
		return nil
	}
	failed := func(err error) bool {
		if errors.Is(err, syscall.EPIPE) {
			cancel(errReaderGone)
		}
		cancel(fmt.Errorf("cannot write events: %w", err))
		return false
	}
	if live {
		o.Queue = sink.NewQueue(stream, failed)
		return nil
	}
	o.Direct = func(e *event.Event) {
		if err := stream.Write(*e); err != nil {
			failed(err)
		}
	}
	return nil
}

// watchPipe cancels when the reader of a pipe leaves, where the runtime would end the program.
func watchPipe(file *os.File, cancel context.CancelCauseFunc) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if info, err := file.Stat(); err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return
	}
	go func() {
		if sink.AwaitHangUp(file) {
			cancel(errReaderGone)
		}
	}()
}
