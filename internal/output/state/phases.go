package state

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"time"

	"phased/detector"
)

const (
	soonestSave = time.Second
	routineSave = time.Minute
	retrySave   = 2 * time.Second
)

// Phases are one target's known phases, which are saved as they grow.
type Phases struct {
	Library *detector.Library

	file    *File
	ids     *idAllocator
	queue   chan *detector.Library
	done    chan struct{}
	savedAt time.Time
	savedID int
	changed bool
}

// Phases returns the phases of the named target.
func (f *Folder) Phases(target string) (*Phases, error) {
	p := &Phases{Library: new(detector.Library)}
	if f == nil {
		return p, nil
	}
	name := url.PathEscape(target) + ".phases"
	if f.viewOnly {
		if _, err := f.file(name).read(p.Library); err != nil && !errors.Is(err, fs.ErrNotExist) {
			f.warn(fmt.Errorf("%s: going on without its saved phases: %w", target, err))
		}
		return p, nil
	}
	var err error
	if p.file, err = f.Claim(name, p.Library); err != nil {
		return nil, err
	}
	if p.ids, err = openIDs(p.file, p.Library); err != nil {
		return nil, errors.Join(err, p.file.Close())
	}
	p.savedID, p.queue, p.done = p.Library.LastID(), make(chan *detector.Library, 1), make(chan struct{})
	go p.write()
	return p, nil
}

// write saves snapshots and reserves ids. It runs on its own goroutine, so a slow disk cannot block sampling.
func (p *Phases) write() {
	defer close(p.done)
	var snapshot *detector.Library
	var retry <-chan time.Time
	for {
		select {
		case id := <-p.ids.wanted:
			_ = p.ids.reserve(id) // the next new phase tries again
			continue
		case snapshot = <-p.queue:
			if snapshot == nil {
				return
			}
		case <-retry:
		}
		err := p.file.Save(snapshot)
		if err == nil {
			snapshot, retry = nil, nil
			continue
		}
		if retry == nil {
			p.file.warn(fmt.Errorf("%w: phased will keep trying", err))
		}
		retry = time.After(retrySave)
	}
}

// Touch notes that there is something new to save.
func (p *Phases) Touch() { p.changed = true }

// Due reports whether it is time to save: soon after a new phase, and otherwise now and then.
func (p *Phases) Due(now time.Time) bool {
	added, since := p.Library.LastID()-p.savedID, now.Sub(p.savedAt)
	return p.file != nil && (added > 0 && since >= soonestSave || p.changed && since >= routineSave)
}

// Save saves the phases in the background, with what the running detectors have seen of them.
func (p *Phases) Save(now time.Time, running []*detector.Auto) {
	p.savedAt, p.savedID, p.changed = now, p.Library.LastID(), len(running) > 0
	select {
	case <-p.queue: // it is out of date
	default:
	}
	p.queue <- p.Library.Snapshot(reservedIDs, running...)
}

// Close saves the phases for the last time. Their detectors must have ended.
func (p *Phases) Close() error {
	if p.file == nil {
		return nil
	}
	close(p.queue)
	<-p.done
	var err error
	if p.changed || !p.savedAt.IsZero() {
		err = p.file.Save(p.Library)
	}
	_ = p.ids.record(p.Library.LastID()) // frees the reserved ids, which are only skipped if this fails
	return errors.Join(err, p.file.Close())
}
