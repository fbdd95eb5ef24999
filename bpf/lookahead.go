package bpf

import (
	"errors"

	"github.com/cilium/ebpf"
)

//go:generate go tool bpf2go -target amd64 -no-global-types lookahead lookahead.c -- -I/usr/include/x86_64-linux-gnu

// Lookahead is the loaded look-ahead program, with the memory that it reads translations from.
type Lookahead struct {
	Program *ebpf.Program
	// Ops and Entries are the maps of those names, mapped until Close.
	Ops, Entries Memory

	collection *ebpf.Collection
}

// LoadLookahead loads the look-ahead program, using the sampler's maps.
func LoadLookahead(shared Shared) (*Lookahead, error) {
	spec, err := lookaheadSpec()
	if err != nil {
		return nil, err
	}
	collection, err := ebpf.NewCollectionWithOptions(spec, shared)
	if err != nil {
		return nil, err
	}
	l := &Lookahead{Program: collection.Programs["lookahead"], collection: collection}
	if l.Ops, err = mapArray(l.Map("ops")); err == nil {
		l.Entries, err = mapArray(l.Map("entries"))
	}
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// Map returns one of the program's maps by its name in C.
func (l *Lookahead) Map(name string) *ebpf.Map { return l.collection.Maps[name] }

// Close unloads the program.
func (l *Lookahead) Close() error {
	err := errors.Join(l.Ops.Close(), l.Entries.Close())
	l.Ops, l.Entries = nil, nil
	l.collection.Close()
	return err
}
