package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"phased/detector"
)

const (
	// reservedIDs is how many ids are put on record ahead of their use. A crash skips them.
	reservedIDs = 16

	// Ids from here on are times, in milliseconds since 1970. Counting never gets this far.
	firstClockID = 1e12
)

// ids gives out the ids of a target's phases, each after it is on record as used.
//
// The record is a symbolic link whose target is the number. A link lies within its inode, so it can
// be written on a full disk, and it survives damage to the file of phases.
type ids struct {
	phases   *File
	link     string
	wanted   chan int // asks for a reservation in the background
	writing  sync.Mutex
	reserved atomic.Int64
}

// openIDs takes charge of the ids of a library that has just been loaded from its file.
func openIDs(phases *File, library *detector.Library) (*ids, error) {
	r := &ids{phases: phases, link: strings.TrimSuffix(phases.path, "json") + "id", wanted: make(chan int, 1)}
	used, err := r.used()
	if err != nil {
		return nil, err
	}
	library.ControlIDs(used, r.next)
	// If these fail, they are tried again and reported at the first new phase.
	if phases.missing || phases.damaged != nil {
		_ = phases.Save(library)
	}
	_ = r.reserve(library.LastID())
	return r, nil
}

var savedLastID = regexp.MustCompile(`"last_id":\s*(\d{1,15})\b`)

// used returns the highest id that may have been given out, apart from what a sound file says.
func (r *ids) used() (int, error) {
	if r.phases.missing { // deleting the file is how a user starts again from 1
		return 0, nil
	}
	target, err := os.Readlink(r.link)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.EINVAL) {
		return 0, err
	}
	var salvaged uint64
	if match := savedLastID.FindSubmatch(r.phases.damaged); match != nil {
		salvaged = parseID(string(match[1]))
	}
	return int(max(parseID(target), salvaged)), nil
}

// parseID returns 0 for text that is no id.
func parseID(text string) uint64 {
	if id, err := strconv.ParseUint(text, 10, 52); err == nil {
		return id
	}
	return 0
}

// next returns the id of a new phase. It waits for the disk only if the reserved ids have run out.
// If no more can be reserved it turns to the clock, whose ids need no record to be unique.
func (r *ids) next(last int) int {
	id := last + 1
	if id < firstClockID {
		err := r.ensure(id)
		if err == nil {
			return id
		}
		r.phases.warn(fmt.Errorf("cannot reserve ids (%w): from now on they are taken from the clock, so that none is reused", err))
	}
	return max(id, int(time.Now().UnixMilli()))
}

func (r *ids) ensure(id int) error {
	spare := int(r.reserved.Load()) - id
	if spare < 0 {
		return r.reserve(id)
	}
	if spare < reservedIDs/2 {
		select {
		case r.wanted <- id:
		default:
		}
	}
	return nil
}

// reserve puts on record the ids that follow last.
func (r *ids) reserve(last int) error {
	r.writing.Lock()
	defer r.writing.Unlock()
	return r.record(max(last+reservedIDs, int(r.reserved.Load())))
}

// release gives back the reserved ids after last. If it fails they are only skipped.
func (r *ids) release(last int) { _ = r.record(last) }

func (r *ids) record(highest int) error {
	// The link counts only beside a file of phases, so a disk too full to save one gets an empty one.
	file, err := os.OpenFile(r.phases.path, os.O_RDONLY|os.O_CREATE|plainFile, 0o600)
	if err != nil {
		return err
	}
	draft := draftOf(r.link)
	if err := errors.Join(file.Close(), os.Symlink(strconv.Itoa(highest), draft)); err != nil {
		return err
	}
	if err := commit(draft, r.link); err != nil {
		return err
	}
	r.reserved.Store(int64(highest))
	return nil
}
