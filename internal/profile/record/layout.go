package record

import (
	"errors"
	"math/bits"
	"time"

	"golang.org/x/sys/unix"

	"phased/internal/field"
)

// A Layout is the part of struct perf_event_attr that says which fields an event's records have.
type Layout struct {
	SampleType       uint64
	ReadFormat       uint64
	BranchSampleType uint64
	RegisterMask     uint64 // sample_regs_user
	SampleIDAll      bool
}

// trailer is the fields that end a record other than a sample: struct sample_id.
const trailer = unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME | unix.PERF_SAMPLE_ID |
	unix.PERF_SAMPLE_STREAM_ID | unix.PERF_SAMPLE_CPU | unix.PERF_SAMPLE_IDENTIFIER

// Decode fills r from a record with the given struct perf_event_header fields and body.
func (l *Layout) Decode(kind uint32, misc uint16, body []byte, r *Record) error {
	*r = Record{Kernel: misc&unix.PERF_RECORD_MISC_CPUMODE_MASK != unix.PERF_RECORD_MISC_USER}
	f := fields{field.Cursor{Rest: body}}
	if kind != unix.PERF_RECORD_SAMPLE {
		l.decodeTrailer(&f, r)
	}
	switch kind {
	case unix.PERF_RECORD_SAMPLE:
		l.decodeSample(&f, r)
	case unix.PERF_RECORD_MMAP, unix.PERF_RECORD_MMAP2:
		r.decodeMap(&f, kind == unix.PERF_RECORD_MMAP2, misc)
	case unix.PERF_RECORD_COMM:
		r.Kind, r.PID, r.TID, r.Text = Name, f.id(), f.id(), f.text()
		if misc&unix.PERF_RECORD_MISC_COMM_EXEC != 0 {
			r.Kind = Exec
		}
	case unix.PERF_RECORD_FORK, unix.PERF_RECORD_EXIT:
		r.Kind, r.PID, r.ParentPID, r.TID, r.ParentTID = Fork, f.id(), f.id(), f.id(), f.id()
		r.Synthetic = len(f.Rest) < 8 || f.Uint64() == 0 // The kernel always sets the time, and perf does not.
		if kind == unix.PERF_RECORD_EXIT {
			r.Kind = Exit
		}
	case unix.PERF_RECORD_LOST:
		f.skip(1) // the event's id
		fallthrough
	case unix.PERF_RECORD_LOST_SAMPLES:
		r.Kind, r.Lost = Lost, f.Uint64()
	case unix.PERF_RECORD_THROTTLE:
		r.Kind = Throttle
	}
	if f.Short {
		return errors.New("a record is shorter than its fields")
	}
	return nil
}

// count returns how many of the given PERF_SAMPLE_* fields the event's records have.
func (l *Layout) count(fields uint64) uint64 {
	return uint64(bits.OnesCount64(l.SampleType & fields))
}

func (l *Layout) has(field uint64) bool { return l.SampleType&field != 0 }

func (l *Layout) decodeTrailer(f *fields, r *Record) {
	size := 8 * int(l.count(trailer))
	if !l.SampleIDAll || size > len(f.Rest) {
		return
	}
	l.decodeThreadAndTime(&fields{field.Cursor{Rest: f.Rest[len(f.Rest)-size:]}}, r)
}

func (l *Layout) decodeThreadAndTime(f *fields, r *Record) {
	if l.has(unix.PERF_SAMPLE_TID) {
		r.PID, r.TID = f.id(), f.id()
	}
	if l.has(unix.PERF_SAMPLE_TIME) {
		r.Time = time.Duration(f.Uint64())
	}
}

func (l *Layout) decodeSample(f *fields, r *Record) {
	r.Kind = Sample
	f.skip(l.count(unix.PERF_SAMPLE_IDENTIFIER))
	if l.has(unix.PERF_SAMPLE_IP) {
		r.IP = f.Uint64()
	}
	l.decodeThreadAndTime(f, r)
	f.skip(l.count(unix.PERF_SAMPLE_ADDR | unix.PERF_SAMPLE_ID | unix.PERF_SAMPLE_STREAM_ID | unix.PERF_SAMPLE_CPU))
	if l.has(unix.PERF_SAMPLE_PERIOD) {
		r.Period = f.Uint64()
	}
	if l.has(unix.PERF_SAMPLE_READ) {
		l.skipCounts(f)
	}
	if l.has(unix.PERF_SAMPLE_CALLCHAIN) {
		r.Chain = f.array(f.Uint64(), 1)
	}
	if l.has(unix.PERF_SAMPLE_RAW) {
		f.Take(uint64(f.Uint32()))
	}
	if l.has(unix.PERF_SAMPLE_BRANCH_STACK) {
		entries := f.Uint64()
		if l.BranchSampleType&unix.PERF_SAMPLE_BRANCH_HW_INDEX != 0 {
			f.skip(1)
		}
		if r.Branches = f.array(entries, 3); l.BranchSampleType&branchCounters != 0 {
			f.skip(entries)
		}
	}
	l.decodeUserStack(f, r)
}

const branchCounters = 1 << 19 // PERF_SAMPLE_BRANCH_COUNTERS

func (l *Layout) decodeUserStack(f *fields, r *Record) {
	if l.has(unix.PERF_SAMPLE_REGS_USER) {
		if abi := f.Uint64(); abi != unix.PERF_SAMPLE_REGS_ABI_NONE {
			if values := f.array(uint64(bits.OnesCount64(l.RegisterMask)), 1); abi == unix.PERF_SAMPLE_REGS_ABI_64 {
				r.Registers, r.RegisterMask = values, l.RegisterMask
			}
		}
	}
	if l.has(unix.PERF_SAMPLE_STACK_USER) {
		if room := f.Take(f.Uint64()); len(room) > 0 {
			r.Stack = room[:min(f.Uint64(), uint64(len(room)))]
		}
	}
}

// skipCounts passes over struct read_format.
func (l *Layout) skipCounts(f *fields) {
	counters := uint64(1)
	if l.ReadFormat&unix.PERF_FORMAT_GROUP != 0 {
		counters = f.Uint64()
	}
	f.skip(uint64(bits.OnesCount64(l.ReadFormat & (unix.PERF_FORMAT_TOTAL_TIME_ENABLED | unix.PERF_FORMAT_TOTAL_TIME_RUNNING))))
	f.array(counters, uint64(1+bits.OnesCount64(l.ReadFormat&(unix.PERF_FORMAT_ID|unix.PERF_FORMAT_LOST))))
}
