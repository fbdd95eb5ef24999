package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"phased/internal/input"
	"phased/internal/sink"
)

func oneFile(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return misusef("give one file: a trace, a perf.data file, or raw words with --input words")
	}
	return nil
}

// resultFlags say where the result of studying a profile goes, and in what form.
type resultFlags struct{ outputFlags }

func (f *resultFlags) register(cmd *cobra.Command) {
	f.registerFormat(cmd)
	cmd.Flags().StringVarP(&f.file, "output", "o", "", "write to this `file`")
}

// print writes a result as text or as JSON.
func (f *resultFlags) print(source string, result interface{ Print(io.Writer) error }) error {
	format := f.formatFor(nil)
	if f.file == "" {
		format = f.formatFor(os.Stdout)
	}
	return writeResult(f.file, source, func(w io.Writer) error {
		if format == sink.Text {
			return result.Print(w)
		}
		return json.NewEncoder(w).Encode(result)
	})
}

// writeResult writes to standard output if path is empty. A file is replaced only by a whole result,
// and never if it is a profile, which cannot be made again.
func writeResult(path, source string, write func(io.Writer) error) error {
	buffered := func(file *os.File) error {
		w := bufio.NewWriterSize(file, 64<<10)
		if err := write(w); err != nil {
			return err
		}
		return w.Flush()
	}
	if path == "" || path == "-" {
		return buffered(os.Stdout)
	}
	existing, err := os.Stat(path)
	if err == nil && !existing.Mode().IsRegular() {
		device, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return fmt.Errorf("%w: give -o a file", err)
		}
		return errors.Join(buffered(device), device.Close())
	}
	if from, _ := os.Stat(source); err == nil && os.SameFile(existing, from) || input.IsProfile(path) {
		return fmt.Errorf("%s is a profile, and would be lost: give -o another name", path)
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".phased-")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w: give a file in a folder that you can write to", path, errors.Unwrap(err))
	}
	if err := errors.Join(buffered(draft), draft.Close()); err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	return os.Rename(draft.Name(), path)
}
