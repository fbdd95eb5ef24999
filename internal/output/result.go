package output

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"

	"phased/internal/output/outfile"
)

// WriteResult writes to path, or to standard output if path is empty. A file is replaced only if write succeeds.
func WriteResult(path string, write func(io.Writer) error) error {
	return WriteResults([]string{cmp.Or(path, "-")}, func(w []io.Writer) error { return write(w[0]) })
}

// WriteResults writes files that belong together. None is replaced until all are complete.
func WriteResults(paths []string, write func([]io.Writer) error) (err error) {
	var files []*outfile.File
	var writers []io.Writer
	for _, path := range paths {
		if err := CheckPath(path); err != nil {
			return err
		}
		file, failed := outfile.Create(path, outfile.Options{})
		if failed != nil {
			return fmt.Errorf("cannot write the result: %w: give a file that you can write to", failed)
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		ClaimFile(file.Dest, path)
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
