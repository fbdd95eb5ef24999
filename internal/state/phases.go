package state

import (
	"net/url"
	"time"

	"phased/detector"
)

const (
	// A save skips so many ids, so that the ids given out before the next save are never reused.
	reservedIDs = 16

	soonestSave = time.Second
	routineSave = time.Minute
)

// Phases are one target's known phases, which are saved as they grow.
type Phases struct {
	Library *detector.Library

	file    *File
	queue   chan *detector.Library
	done    chan struct{}
	savedAt time.Time
	savedID int
	changed bool
}

// Phases returns the phases of the named target.
func (f *Folder) Phases(target string) (*Phases, error) {
	p := &Phases{Library: new(detector.Library)}
	var err error
	if p.file, err = f.Claim(url.PathEscape(target)+".phases", p.Library); err != nil || p.file == nil {
		return p, err
	}
	p.savedID, p.queue, p.done = p.Library.LastID(), make(chan *detector.Library, 1), make(chan struct{})
	go func() { // a slow disk must not hold up sampling
		defer close(p.done)
		for snapshot := range p.queue {
			p.file.Save(snapshot)
		}
	}()
	return p, nil
}

// Touch notes that there is something new to save.
func (p *Phases) Touch() { p.changed = true }

// Due reports whether it is time to save: soon after a new phase, and otherwise now and then.
func (p *Phases) Due(now time.Time) bool {
	added, since := p.Library.LastID()-p.savedID, now.Sub(p.savedAt)
	return p.file != nil && (added >= reservedIDs/2 || added > 0 && since >= soonestSave || p.changed && since >= routineSave)
}

// Save saves the phases in the background, with what the running detectors have seen of them.
func (p *Phases) Save(now time.Time, running []*detector.Auto) {
	p.savedAt, p.savedID, p.changed = now, p.Library.LastID(), len(running) > 0
	p.enqueue(p.Library.Snapshot(reservedIDs, running...))
}

func (p *Phases) enqueue(snapshot *detector.Library) {
	select {
	case <-p.queue: // it is out of date
	default:
	}
	p.queue <- snapshot
}

// Close saves the phases for the last time. Their detectors must have ended.
func (p *Phases) Close() error {
	if p.file == nil {
		return nil
	}
	if p.changed || !p.savedAt.IsZero() {
		p.enqueue(p.Library)
	}
	close(p.queue)
	<-p.done
	return p.file.Close()
}
