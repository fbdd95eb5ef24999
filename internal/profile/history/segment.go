// Package history keeps the latest profiles of a daemon's targets within a size, and reads them back by time.
//
// A history is one folder of segments. A segment is a trace of a few minutes of one instance, and can be read
// without the others. Its name says whose it is and when it begins, so there is no index to keep true.
package history

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"
)

func folderIn(stateDir string) string { return filepath.Join(stateDir, "history") }

// A segment is one file of a history.
type segment struct {
	target string
	start  time.Time
	pid    int
	number int // from 0 at each attach; one is skipped where history was lost
}

const startLayout = "20060102T150405.000Z"

var segmentName = regexp.MustCompile(`^(.+)-(\d{8}T\d{6}\.\d{3}Z)-(\d{1,9})-(\d{1,9})\.trace$`)

func (s segment) name() string {
	return fmt.Sprintf("%s-%s-%d-%d.trace", url.PathEscape(s.target), s.start.UTC().Format(startLayout), s.pid, s.number)
}

// list returns the segments in a folder, the oldest first. Other files are none of the history's.
func list(folder string) (segments []segment, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		part := segmentName.FindStringSubmatch(entry.Name())
		if part == nil || !entry.Type().IsRegular() {
			continue
		}
		var s segment // a part that cannot be parsed gives another name
		s.target, _ = url.PathUnescape(part[1])
		s.start, _ = time.Parse(startLayout, part[2])
		s.pid, _ = strconv.Atoi(part[3])
		s.number, _ = strconv.Atoi(part[4])
		if s.name() == entry.Name() {
			segments = append(segments, s)
		}
	}
	slices.SortFunc(segments, func(a, b segment) int { return cmp.Or(a.start.Compare(b.start), cmp.Compare(a.number, b.number)) })
	return segments, err
}
