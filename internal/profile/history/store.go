package history

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// What waits for the disk is bounded by these.
const (
	maxQueuedFrames = 4096
	maxQueuedBytes  = 16 << 20
)

var errSlowDisk = errors.New("the disk is too slow")

// A Store writes a daemon's history. It does so on a goroutine of its own, so a slow disk cannot block sampling.
type Store struct {
	warn      func(error)
	limit     atomic.Int64
	recorders atomic.Int64 // those that are writing a segment
	queue     chan frame
	queued    atomic.Int64 // bytes
	done      chan struct{}
	warned    atomic.Int64 // when, in Unix seconds

	mutex  sync.Mutex // the sampling loop never takes it
	folder folder
}

// A frame is some bytes for the end of a file.
type frame struct {
	to    *file
	bytes []byte
}

// NewStore returns the store in a state folder. It is off until it is given a limit.
func NewStore(stateDir string, warn func(error)) *Store {
	s := &Store{warn: warn, queue: make(chan frame, maxQueuedFrames), done: make(chan struct{})}
	s.folder = folder{path: folderIn(stateDir), warn: warn}
	go s.write()
	return s
}

// SetLimit sets the size, and drops what is past it. Zero stops the history, and leaves what it has.
func (s *Store) SetLimit(limit Size) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if limit > 0 {
		if err := s.folder.open(); err != nil {
			return fmt.Errorf("history: %w", err)
		}
		if err := s.folder.shrink(int64(limit), nil); err != nil {
			return fmt.Errorf("history: %w", err)
		}
	}
	s.limit.Store(int64(limit))
	return nil
}

func (s *Store) write() {
	defer close(s.done)
	for f := range s.queue {
		s.mutex.Lock()
		err := s.folder.append(f.to, f.bytes, s.limit.Load())
		s.mutex.Unlock()
		if s.queued.Add(-int64(len(f.bytes))); err != nil {
			s.fail(f.to, err)
		}
	}
}

// fail gives up a segment, whose later frames could not be read without the one that is lost.
func (s *Store) fail(f *file, err error) {
	f.lost.Store(true)
	last := s.warned.Load()
	if now := time.Now().Unix(); now-last > 60 && s.warned.CompareAndSwap(last, now) {
		s.warn(fmt.Errorf("some history is lost, and phased will keep trying to save it: %w", err))
	}
}

// A fileWriter queues what is written for a file. It never waits.
type fileWriter struct {
	store *Store
	file  *file
	size  int64
}

func (w *fileWriter) Write(p []byte) (int, error) {
	s, size := w.store, int64(len(p))
	if s.queued.Add(size) <= maxQueuedBytes {
		select {
		case s.queue <- frame{w.file, bytes.Clone(p)}:
			w.size += size
			return len(p), nil
		default:
		}
	}
	s.queued.Add(-size)
	return 0, errSlowDisk
}

// segmentSize returns the size at which a segment ends. It leaves most of the limit to segments that have ended, so
// that dropping one loses little.
func (s *Store) segmentSize() int64 {
	const least, most = 2 * blockSize, 4 << 20
	return min(most, max(least, s.limit.Load()/8/max(1, s.recorders.Load())))
}

// Close writes what is left. The recorders must have ended. A nil store has nothing to close.
func (s *Store) Close() error {
	if s == nil {
		return nil
	}
	close(s.queue)
	<-s.done
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.folder.close()
}
