package perfdata

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"phased/internal/profile/record"
)

// HeaderFile is the file that has the header, in a folder from `perf record --threads` or `--kcore`.
const HeaderFile = "data"

const maxThreads = 2047 // with more, a file's share of maxWindows would be too small for perf's default compression

var threadName = regexp.MustCompile(`^data\.\d+$`)

// IsThreadFile reports whether path has the name of a per-thread file, such as data.0.
func IsThreadFile(path string) bool { return threadName.MatchString(filepath.Base(path)) }

// ThreadFiles returns the paths of the files in which perf's threads wrote their records.
func ThreadFiles(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	var paths []string
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if !IsThreadFile(path) {
			continue
		}
		if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
			paths = append(paths, path)
		}
	}
	if len(paths) > maxThreads {
		return nil, fmt.Errorf("it has the files of more than %d threads: record with --threads=core or --threads=package", maxThreads)
	}
	return paths, err
}

// A cursor holds the next unplayed record of one file.
type cursor struct {
	event  *event
	record *record.Record
	next   func() (*event, *record.Record, bool)
	err    error // why the file ended
}

var errStopped = errors.New("no more records are wanted")

// playThreads merges the records of the header's file with those of the threads' files, by time.
func (r *reader) playThreads(main io.Reader) (err error) {
	var files []io.Reader
	if r.options.OpenThreads != nil {
		if files, err = r.options.OpenThreads(); err != nil {
			return err
		}
	}
	if len(files) == 0 { // After perf inject, all the records are in the header's file.
		if err = r.play(main, 1, r.processes.handle); err == nil && !r.hasSamples {
			err = errors.New("it is only the header from `perf record --threads`: give the folder that also has data.0, data.1 and so on")
		}
		return err
	}
	files = append(files, main)
	var waiting []*cursor // the oldest last
	advance := func(c *cursor) error {
		var ok bool
		if c.event, c.record, ok = c.next(); ok {
			// A record is played before others with the same time, so a file without times is played in one piece.
			at, _ := slices.BinarySearchFunc(waiting, c.record.Time-1, func(other *cursor, t time.Duration) int { return cmp.Compare(t, other.record.Time) })
			waiting = slices.Insert(waiting, at, c)
		}
		return c.err
	}
	for _, file := range files {
		c := new(cursor)
		next, stop := iter.Pull2(func(yield func(*event, *record.Record) bool) {
			c.err = r.play(file, len(files), func(e *event, rec *record.Record) error {
				if !yield(e, rec) {
					return errStopped
				}
				return nil
			})
		})
		defer stop()
		c.next = next
		if err := advance(c); err != nil {
			return err
		}
	}
	for len(waiting) > 0 && err == nil {
		c := waiting[len(waiting)-1]
		waiting = waiting[:len(waiting)-1]
		if err = r.processes.handle(c.event, c.record); err == nil {
			err = advance(c)
		}
	}
	return err
}
