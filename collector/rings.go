package collector

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/elastic/go-perf"
	"golang.org/x/sys/unix"

	"phased/internal/proc"
	"phased/internal/profile/record"
	"phased/word/profile"
)

const (
	smallestRing = 256 << 10 // any user may lock this much for each CPU
	// Without BPF each sample takes copiedStack in the ring, however little of the stack is in use.
	copiedStack    = 32 << 10
	ringWithStacks = 64 * copiedStack
)

// rings are the perf rings, one for each CPU. They carry the kernel's records of forks, exits and
// mappings, and also the samples where BPF is not allowed.
type rings struct {
	owners     map[int]*perf.Event // by CPU
	layout     record.Layout
	size       int
	hasSamples bool
	plainFiles map[fileID]bool // the mapped files that are no devices, where the rings have samples
	raw        perf.RawRecord
	bodies     []byte
	records    []record.Record
	handed     int // how many of the records the last drain returned
}

// baseAttr returns what all events that write to the rings have in common.
func baseAttr() perf.Attr {
	return perf.Attr{
		Type:         perf.SoftwareEvent,
		Config:       uint64(perf.Dummy),
		SampleFormat: perf.SampleFormat{IP: true, Tid: true, Time: true},
		Options:      perf.Options{SampleIDAll: true, UseClockID: true, ExcludeKernel: true, ExcludeHypervisor: true},
		ClockID:      unix.CLOCK_MONOTONIC,
	}
}

// ringLayout returns the layout of the records that events made from baseAttr write.
func ringLayout(branches bool) record.Layout {
	layout := record.Layout{SampleType: unix.PERF_SAMPLE_IP | unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME, SampleIDAll: true}
	if branches {
		layout.SampleType |= unix.PERF_SAMPLE_BRANCH_STACK
	}
	return layout
}

// announceChanges makes an event record forks, exits, names and executable mappings.
func announceChanges(attr *perf.Attr) {
	attr.Options.Task, attr.Options.Comm, attr.Options.CommExec = true, true, true
	attr.Options.Mmap, attr.Options.Mmap2, attr.Options.MmapData = true, true, true
}

// openRings maps a ring for each CPU. With BPF the rings record the changes of all processes, which needs no
// per-thread event and so does not slow context switches. Otherwise they carry only what the clocks send them.
func (c *Collector) openRings(cpus []int) (r *rings, err error) {
	proc.ForbidCoreDumps()
	size := smallestRing
	if c.sampler == nil {
		size = ringWithStacks
	} else if len(cpus) <= 8 { // the reader may have to wait for a CPU while a program maps thousands of pieces
		size *= 2
	}
	for r, err = c.mapRings(cpus, size); errors.Is(err, unix.EPERM) && size > smallestRing; r, err = c.mapRings(cpus, size) {
		size /= 2
	}
	return r, explainPerf(err)
}

// copyStacks has an event's samples carry the user's registers and stack. The size may be 0.
func copyStacks(attr *perf.Attr, size uint32) {
	attr.SampleFormat.UserRegisters, attr.SampleFormat.UserStack = true, true
	attr.SampleRegistersUser, attr.SampleStackUser = ownArch.PerfMask(), size
}

func (c *Collector) mapRings(cpus []int, size int) (*rings, error) {
	r := &rings{owners: map[int]*perf.Event{}, layout: ringLayout(c.source == profile.LBR), size: size, hasSamples: c.sampler == nil}
	r.plainFiles = map[fileID]bool{}
	r.layout.SampleType |= unix.PERF_SAMPLE_REGS_USER | unix.PERF_SAMPLE_STACK_USER
	r.layout.RegisterMask = ownArch.PerfMask()
	attr, pid := baseAttr(), os.Getpid()
	attr.SetWakeupWatermark(uint32(size / 2))
	if c.sampler != nil {
		announceChanges(&attr)
		pid = perf.AllThreads
	}
	for _, cpu := range cpus {
		owner, err := perf.Open(&attr, pid, cpu, nil)
		if err == nil {
			r.owners[cpu] = owner
			err = owner.MapRingNumPages(size / os.Getpagesize())
		}
		if err != nil {
			return nil, errors.Join(err, r.close())
		}
	}
	return r, nil
}

func (r *rings) descriptors() []int {
	var fds []int
	for _, owner := range r.owners {
		fd, _ := owner.FD() // fails only once closed
		fds = append(fds, fd)
	}
	return fds
}

// drain returns the records up to a time, in order. They are valid until the next call.
func (r *rings) drain(until time.Duration, followed func(pid int) bool) ([]record.Record, error) {
	r.records = slices.Delete(r.records, 0, r.handed)
	for i := range r.records {
		r.records[i].Keep(nil)
	}
	r.bodies = r.bodies[:0]
	for _, owner := range r.owners {
		room := r.size
		for ; owner.HasRecord(); room -= int(r.raw.Header.Size) {
			if err := r.read(owner, followed); err != nil {
				return nil, err
			}
		}
		// The kernel counts a loss only at the ring's next record, which may be long after.
		if r.hasSamples && room <= int(r.raw.Header.Size) {
			r.records = append(r.records, record.Record{Kind: record.Lost, Time: until})
		}
	}
	slices.SortStableFunc(r.records, func(a, b record.Record) int { return cmp.Compare(a.Time, b.Time) })
	r.handed = len(r.records)
	for r.handed > 0 && r.records[r.handed-1].Time > until {
		r.handed--
	}
	return r.records[:r.handed], nil
}

func (r *rings) read(owner *perf.Event, followed func(pid int) bool) error {
	if err := owner.ReadRawRecord(context.Background(), &r.raw); err != nil {
		return err
	}
	var next record.Record
	if err := r.layout.Decode(uint32(r.raw.Header.Type), r.raw.Header.Misc, r.raw.Data, &next); err != nil {
		return err
	}
	// Most records are of other processes' anonymous data, and are dropped. That includes those of a child whose fork
	// record is still unread, which is safe: they can only replace code that the child no longer runs.
	if next.Kind != record.Map || next.Code || string(next.Text) != "//anon" || followed(next.PID) {
		r.bodies = next.Keep(r.bodies)
		r.records = append(r.records, next)
	}
	return nil
}

func (r *rings) close() (err error) {
	if r != nil {
		for _, owner := range r.owners {
			err = errors.Join(err, owner.Close())
		}
	}
	return err
}
