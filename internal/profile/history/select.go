package history

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"phased/internal/profile/cut"
)

// A Query asks for a part of a history.
type Query struct {
	Target string
	PID    *int // nil for any instance
	Range  cut.Range
}

// A run is the segments of one instance that follow each other with nothing lost in between.
type run struct {
	segments   []segment
	start, end time.Time
	parts      []part // the segments that are in the range
	size       int64  // of the parts
}

// A part is an open segment. It is read only up to the size that it had then, and it stays readable if the daemon
// drops it, so each reading gives the same.
type part struct {
	*os.File
	info fs.FileInfo
}

// A Selection is the answer to a query. It can be played repeatedly, and gives its warnings only the first time.
type Selection struct {
	query       Query
	first, last time.Time // of the target's whole history
	runs        []*run    // the oldest first
	warn        func(error)
}

// Select opens the segments that a query needs, in the history of a state folder.
func Select(stateDir string, query Query, warn func(error)) (*Selection, error) {
	folder := folderIn(stateDir)
	runs, err := findRuns(folder, query)
	if err != nil {
		return nil, err
	}
	s := &Selection{query: query, first: runs[0].start, warn: warn}
	since, until := query.Range.Dates(s.first)
	for _, r := range runs {
		s.runs = append(s.runs, r)
		if err := r.open(folder, since, until); err != nil {
			return nil, errors.Join(explain(err), s.Close())
		}
		if r.end.After(s.last) {
			s.last = r.end
		}
	}
	if s.runs = slices.DeleteFunc(s.runs, func(r *run) bool { return r.parts == nil }); len(s.runs) == 0 {
		return nil, s.missed()
	}
	return s, nil
}

func (s *Selection) missed() error {
	return fmt.Errorf("the history of %s: %w", s.query.Target, s.query.Range.Missed(s.first, s.last))
}

func explain(err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%w: the history is for the daemon's user alone, so use sudo", err)
	case errors.Is(err, unix.EMFILE):
		return fmt.Errorf("%w: ask for less with --since and --until, or raise ulimit -n", err)
	}
	return err
}

// findRuns returns the runs of a query's target and process, of which there is at least one.
func findRuns(folder string, query Query) (runs []*run, err error) {
	segments, err := list(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, explain(err)
	}
	var targets []string
	var pids []int
	latest := map[int]*run{}
	for _, s := range segments {
		if targets = append(targets, s.target); s.target != query.Target {
			continue
		}
		if pids = append(pids, s.pid); query.PID != nil && s.pid != *query.PID {
			continue
		}
		r := latest[s.pid]
		if r == nil || r.segments[len(r.segments)-1].number+1 != s.number {
			r = &run{start: s.start}
			latest[s.pid], runs = r, append(runs, r)
		}
		r.segments = append(r.segments, s)
	}
	switch {
	case targets == nil:
		return nil, fmt.Errorf("there is no history in %s: set history: 500MB in the daemon's configuration, or find its folder with --config or --state-dir", folder)
	case pids == nil:
		return nil, fmt.Errorf("%s has no history of a target %q: give one of %q", folder, query.Target, some(targets))
	case runs == nil:
		return nil, fmt.Errorf("the history of %s has no pid %d: give -p one of %v", query.Target, *query.PID, some(pids))
	}
	return runs, nil
}

// some returns the last few distinct values, for a message.
func some[T comparable](values []T) (few []T) {
	for _, value := range slices.Backward(values) {
		if len(few) < 20 && !slices.Contains(few, value) {
			few = append(few, value)
		}
	}
	slices.Reverse(few)
	return few
}

// coarseTime allows for a file's time being a few ticks behind the clock.
const coarseTime = 100 * time.Millisecond

// open finds when the run ends, and opens those of its segments that are in a range.
func (r *run) open(folder string, since, until time.Time) error {
	for i, s := range r.segments {
		path := filepath.Join(folder, s.name())
		if i+1 < len(r.segments) {
			r.end = r.segments[i+1].start
		} else if info, err := os.Lstat(path); err == nil {
			r.end = info.ModTime()
		}
		if !s.start.Before(until) || r.end.Add(coarseTime).Before(since) {
			continue
		}
		file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
		if errors.Is(err, fs.ErrNotExist) { // the daemon has just dropped it
			continue
		} else if err != nil {
			return err
		}
		info, err := file.Stat()
		if err != nil {
			return errors.Join(err, file.Close())
		}
		r.parts, r.size = append(r.parts, part{file, info}), r.size+info.Size()
	}
	return nil
}

// Files describes the files that are open.
func (s *Selection) Files() (files []fs.FileInfo) {
	for _, r := range s.runs {
		for _, p := range r.parts {
			files = append(files, p.info)
		}
	}
	return files
}

// Close closes the files.
func (s *Selection) Close() (err error) {
	for _, r := range s.runs {
		for _, p := range r.parts {
			err = errors.Join(err, p.Close())
		}
	}
	return err
}
