package perfdata

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"time"

	"golang.org/x/sys/unix"

	"phased/internal/field"
	"phased/internal/profile/record"
)

const (
	shortestAttr = unix.PERF_ATTR_SIZE_VER0
	maxEvents    = 4096
	maxIDs       = 1 << 20
	maxName      = 128

	bitWriteBackward = 1 << 27
)

// An event is what phased needs of one struct perf_event_attr.
type event struct {
	record.Layout
	name     string
	kind     uint32 // the type
	config   uint64
	interval uint64 // the period, or the frequency
	flags    uint64

	isTime bool
	pmu    uint32 // the kind of core on which the event counts, or 0 for all
}

// events finds the event that wrote each record.
type events struct {
	all  []*event
	byID map[uint64]*event

	best     rank // only the samples of events of this rank are played
	backward bool // some event's ring is written out only at the end
}

func (es *events) add(attr, ids []byte) error {
	if len(es.all) == maxEvents || len(es.byID)+len(ids)/8 > maxIDs {
		return fmt.Errorf("it has more than %d events or %d ids: record fewer", maxEvents, maxIDs)
	}
	if len(attr) < shortestAttr {
		return errors.New("an event's attributes are cut short: record it again")
	}
	flags := order.Uint64(attr[40:])
	e := &event{
		Layout: record.Layout{SampleType: order.Uint64(attr[24:]), ReadFormat: order.Uint64(attr[32:]), SampleIDAll: flags&unix.PerfBitSampleIDAll != 0},
		kind:   order.Uint32(attr), config: order.Uint64(attr[8:]), interval: order.Uint64(attr[16:]), flags: flags,
	}
	e.name = fmt.Sprintf("type %d config %#x", e.kind, e.config)
	if len(attr) >= unix.PERF_ATTR_SIZE_VER2 {
		e.BranchSampleType = order.Uint64(attr[72:])
	}
	if len(attr) >= unix.PERF_ATTR_SIZE_VER3 {
		e.RegisterMask = order.Uint64(attr[80:])
	}
	es.all = append(es.all, e)
	es.classify(e)
	for ; len(ids) >= 8; ids = ids[8:] {
		es.byID[order.Uint64(ids)] = e
	}
	return nil
}

// noteNames parses the feature that lists the events' names, in the order in which the events were added.
func (es *events) noteNames(data []byte) {
	f := field.Cursor{Rest: data}
	count, attrSize := f.Uint32(), f.Uint32()
	for _, e := range es.all[:min(int(count), len(es.all))] {
		f.Take(uint64(attrSize))
		ids := f.Uint32()
		name, _, _ := bytes.Cut(f.Take(uint64(f.Uint32())), []byte{0})
		if f.Take(8 * uint64(ids)); f.Short {
			return
		}
		e.name = string(name[:min(len(name), maxName)])
		es.classify(e)
	}
}

// cpuTime returns the CPU time that a sample stands for, or 0 if that is not known.
func (e *event) cpuTime(sample *record.Record) time.Duration {
	switch {
	case e.isClock() && sample.Period != 0:
		return time.Duration(sample.Period)
	case e.isTime && e.flags&unix.PerfBitFreq != 0:
		return time.Duration(uint64(time.Second) / max(e.interval, 1))
	case e.isClock():
		return time.Duration(e.interval)
	}
	return 0
}

func (e *event) hasTimes() bool { return e.SampleType&unix.PERF_SAMPLE_TIME != 0 }

// hasBranches reports whether the event's samples have a stack of all taken branches. A filtered stack, such as
// one of calls alone, is of no use, because what ran between two of its records is unknown. A stack that perf
// inject made from a processor trace has no filter bits, and is complete.
func (e *event) hasBranches() bool {
	kinds := e.BranchSampleType &^ (unix.PERF_SAMPLE_BRANCH_PLM_ALL | unix.PERF_SAMPLE_BRANCH_HW_INDEX)
	return e.SampleType&unix.PERF_SAMPLE_BRANCH_STACK != 0 && (kinds == 0 || kinds&unix.PERF_SAMPLE_BRANCH_ANY != 0)
}

// of returns the event that wrote a record, or nil for a sample with an unknown id. The id is at the same place in
// the records of all of a file's events.
func (es *events) of(kind uint32, body []byte) *event {
	first := es.all[0]
	fields := first.SampleType
	if len(es.all) == 1 || fields&(unix.PERF_SAMPLE_ID|unix.PERF_SAMPLE_IDENTIFIER) == 0 {
		return first
	}
	if fields&unix.PERF_SAMPLE_IDENTIFIER != 0 {
		fields = 0
	}
	at := 8 * bits.OnesCount64(fields&(unix.PERF_SAMPLE_IP|unix.PERF_SAMPLE_TID|unix.PERF_SAMPLE_TIME|unix.PERF_SAMPLE_ADDR))
	if kind != unix.PERF_RECORD_SAMPLE {
		at = len(body) - 8 - 8*bits.OnesCount64(fields&(unix.PERF_SAMPLE_STREAM_ID|unix.PERF_SAMPLE_CPU))
	}
	if at >= 0 && at+8 <= len(body) {
		if e := es.byID[order.Uint64(body[at:])]; e != nil || kind == unix.PERF_RECORD_SAMPLE {
			return e
		}
	}
	return first
}
