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
	// reservedIDs is how many ids are saved as used before they are needed. A crash skips them.
	reservedIDs = 16

	// Ids from here on are times, in milliseconds since 1970. Counting never gets this far.
	firstClockID = 1e12
)

// An idAllocator gives out a target's phase ids. It saves each id as used first, so that none is reused.
//
// The highest used id is saved as the text of a symbolic link. That text is stored in the inode, so it
// can be written on a full disk, and it survives damage to the file of phases.
type idAllocator struct {
	phases   *File
	link     string
	wanted   chan int // asks for a reservation in the background
	writing  sync.Mutex
	reserved atomic.Int64
}

// openIDs returns the allocator for a library that has just been loaded from its file.
func openIDs(phases *File, library *detector.Library) (*idAllocator, error) {
	a := &idAllocator{phases: phases, link: strings.TrimSuffix(phases.path, "json") + "id", wanted: make(chan int, 1)}
	used, err := a.used()
	if err != nil {
		return nil, err
	}
	library.ControlIDs(used, a.next)
	// If these fail, they are tried again and reported at the first new phase.
	if phases.missing || phases.damaged != nil {
		_ = phases.Save(library)
	}
	_ = a.reserve(library.LastID())
	return a, nil
}

var savedLastID = regexp.MustCompile(`"last_id":\s*(\d{1,15})\b`)

// used returns the highest id that the link or a damaged file of phases shows to be used.
func (a *idAllocator) used() (int, error) {
	if a.phases.missing { // deleting the file is how a user starts again from 1
		return 0, nil
	}
	text, err := os.Readlink(a.link)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.EINVAL) {
		return 0, err
	}
	used := parseID(text)
	if match := savedLastID.FindSubmatch(a.phases.damaged); match != nil {
		used = max(used, parseID(string(match[1])))
	}
	return int(used), nil
}

// parseID returns 0 if text is not an id.
func parseID(text string) uint64 {
	if id, err := strconv.ParseUint(text, 10, 52); err == nil {
		return id
	}
	return 0
}

// next returns the id of a new phase. It waits for the disk only if the reserved ids have run out.
// If no more can be reserved it takes ids from the clock, which are unique without being saved.
func (a *idAllocator) next(last int) int {
	id := last + 1
	if id < firstClockID {
		err := a.ensure(id)
		if err == nil {
			return id
		}
		a.phases.warn(fmt.Errorf("cannot reserve ids (%w): from now on they are taken from the clock, so that none is reused", err))
	}
	return max(id, int(time.Now().UnixMilli()))
}

func (a *idAllocator) ensure(id int) error {
	spare := int(a.reserved.Load()) - id
	if spare < 0 {
		return a.reserve(id)
	}
	if spare < reservedIDs/2 {
		select {
		case a.wanted <- id:
		default:
		}
	}
	return nil
}

// reserve saves the ids that follow last as used.
func (a *idAllocator) reserve(last int) error {
	a.writing.Lock()
	defer a.writing.Unlock()
	return a.record(max(last+reservedIDs, int(a.reserved.Load())))
}

func (a *idAllocator) record(highest int) error {
	// The link is ignored if the file of phases is missing, so create an empty one in case the disk is too
	// full to save it.
	file, err := os.OpenFile(a.phases.path, os.O_RDONLY|os.O_CREATE|plainFile, 0o600)
	if err != nil {
		return err
	}
	draft := draftOf(a.link)
	if err := errors.Join(file.Close(), os.Symlink(strconv.Itoa(highest), draft)); err != nil {
		return err
	}
	if err := commit(draft, a.link); err != nil {
		return err
	}
	a.reserved.Store(int64(highest))
	return nil
}
