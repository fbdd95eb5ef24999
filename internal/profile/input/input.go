// Package input plays a saved profile of any kind into sinks.
package input

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"phased/internal/profile/cut"
	"phased/internal/profile/history"
	"phased/internal/profile/perfdata"
	"phased/internal/profile/trace"
	"phased/word/profile"
)

// A Format is a kind of file.
type Format string

// The formats.
const (
	Auto  Format = "auto" // a trace or a perf.data file, by its first bytes
	Trace Format = "trace"
	Perf  Format = "perf"
	Words Format = "words"
)

// Options say how to read a file.
type Options struct {
	perfdata.Options
	Format   Format
	Progress Progress
	Range    cut.Range
	History  *history.Selection // if it is set, it is read in place of the file
}

// Progress shows how much of a file has been read.
type Progress interface {
	Reader(r io.Reader, doing string, size int64) io.Reader
	Clear()
}

// An Opener returns the sink for one instance in a file. For a trace, it is given the context of the recording.
type Opener = trace.Opener

// Play plays the file at path, or standard input for "-", until the file ends or ctx is done.
func Play(ctx context.Context, path string, options Options, open Opener) error {
	if options.History != nil {
		return options.History.PlayEach(open)
	}
	file, err := openFile(path)
	if err != nil {
		return explain(path, err)
	}
	defer file.Close()
	return playFile(ctx, path, file, options, open)
}

func openFile(path string) (*os.File, error) {
	if path == "-" {
		return os.Stdin, nil
	}
	return os.Open(mainFile(path))
}

// Recognises reports whether a file with the given first bytes is a trace or a perf.data file.
func Recognises(start []byte) bool {
	return len(start) >= len(perfdata.Magic) && recognise(start) != Words
}

func playFile(ctx context.Context, path string, file *os.File, options Options, open Opener) error {
	warn := options.Warn
	options.Warn = func(err error) {
		options.Progress.Clear()
		warn(fmt.Errorf("%s: %w", path, err))
	}
	defer options.Progress.Clear()
	return explain(path, options.Range.Play(open, func(open Opener) error { return play(ctx, filepath.Base(path), file, options, open) }))
}

func play(ctx context.Context, name string, file *os.File, options Options, open Opener) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		return errors.New("it is a folder, and not one that perf recorded: give a file")
	}
	in := bufio.NewReaderSize(options.Progress.Reader(cancellable{ctx, file}, "reading", info.Size()), 64<<10)
	start, err := in.Peek(perfdata.StartSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if len(start) == 0 {
		return errors.New("it is empty: record a profile with `phased record -o FILE`")
	}
	found := recognise(start)
	switch {
	case found == Words && options.Format == Auto:
		return errors.New("it is neither a trace nor a perf.data file: if it holds raw words, add --input words")
	case found == Words && options.Format != Words:
		return fmt.Errorf("it is not a %s file: check the path, or leave out --input", options.Format)
	case options.Format != Auto && options.Format != found:
		return fmt.Errorf("it is a %s file, not %s: leave out --input", found, options.Format)
	case found == Perf && !info.Mode().IsRegular() && perfdata.NeedsFile(start):
		copied, err := spool(in)
		if err != nil {
			return err
		}
		defer copied.Close()
		return play(ctx, name, copied, options, open)
	case found == Perf:
		threads := threads{ctx: ctx, progress: options.Progress, header: file.Name()}
		defer threads.close()
		options.OpenThreads = threads.open
		return perfdata.Read(in, file, options.Options, func() (profile.Sink, error) { return open(trace.Context{}) })
	case options.PID != nil || options.Sysroot != "":
		return errors.New("-p and --sysroot are for perf.data files, and this is none: leave them out")
	case found == Trace:
		return trace.Read(in, open, options.Warn)
	}
	sink, err := open(trace.Context{})
	if err != nil {
		return err
	}
	return playWords(in, name, sink, options.Warn)
}

// recognise returns a file's format from its first bytes. A truncated file may have only part of the magic number.
func recognise(start []byte) Format {
	agrees := func(magic string) bool {
		n := min(len(start), len(magic))
		return string(start[:n]) == magic[:n]
	}
	switch {
	case agrees(trace.Magic):
		return Trace
	case agrees(perfdata.Magic), agrees(perfdata.SwappedMagic):
		return Perf
	}
	return Words
}

// explain adds the path, and advice where there is any, to an error that is not nil.
func explain(path string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s: there is no such file: check the path", path)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%s: not allowed to read it: a profile is for its owner alone, so use sudo or chown it", path)
	}
	return fmt.Errorf("%s: %w", path, err)
}

type cancellable struct {
	ctx context.Context
	io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if c.ctx.Err() != nil {
		return 0, context.Cause(c.ctx)
	}
	return c.Reader.Read(p)
}
