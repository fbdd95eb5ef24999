package bpf

import (
	"errors"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

//go:generate go tool bpf2go -target amd64 -no-global-types lookahead lookahead.c -- -I/usr/include/x86_64-linux-gnu

// Lookahead is the loaded look-ahead program, with the memory that it reads translations from.
type Lookahead struct {
	Program *ebpf.Program
	// Ops and Entries are the maps of those names, mapped until Close.
	Ops, Entries []byte

	collection *ebpf.Collection
}

// LoadLookahead loads the look-ahead program, with what it has in common with the sampler.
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

func mapArray(array *ebpf.Map) ([]byte, error) {
	size := int(array.MaxEntries() * array.ValueSize())
	return unix.Mmap(array.FD(), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}

// Map returns one of the program's maps by its name in C.
func (l *Lookahead) Map(name string) *ebpf.Map { return l.collection.Maps[name] }

// Close unloads the program.
func (l *Lookahead) Close() (err error) {
	for _, mapped := range [][]byte{l.Ops, l.Entries} {
		if mapped != nil {
			err = errors.Join(err, unix.Munmap(mapped))
		}
	}
	l.Ops, l.Entries = nil, nil
	l.collection.Close()
	return err
}
