package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"phased/internal/outfile"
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

// writeResult writes to standard output if path is empty. A file is replaced only by a whole result.
func writeResult(path, source string, write func(io.Writer) error) error {
	return writeResults([]string{cmp.Or(path, "-")}, source, func(w []io.Writer) error { return write(w[0]) })
}

// writeResults writes files that belong together. None is replaced until all are whole.
func writeResults(paths []string, source string, write func([]io.Writer) error) (err error) {
	if source != "" {
		claimInput(source)
	}
	var files []*outfile.File
	var writers []io.Writer
	for _, path := range paths {
		if err := checkOutput(path); err != nil {
			return err
		}
		file, failed := outfile.Create(path, outfile.Options{})
		if failed != nil {
			return fmt.Errorf("cannot write the result: %w: give a file that you can write to", failed)
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		claimFile(file.Target, path)
		files, writers = append(files, file), append(writers, bufio.NewWriterSize(file, 64<<10))
	}
	if err := write(writers); err != nil {
		return err
	}
	for _, w := range writers {
		if err := w.(*bufio.Writer).Flush(); err != nil {
			return err
		}
	}
	for i, file := range files {
		if err := file.Commit(); err != nil {
			return fmt.Errorf("cannot replace %s: %w", paths[i], err)
		}
	}
	return nil
}
