package perfdata

import (
	"errors"
	"fmt"
	"math/bits"

	"golang.org/x/sys/unix"

	"phased/internal/record"
)

const (
	shortestAttr = unix.PERF_ATTR_SIZE_VER0
	maxEvents    = 4096
	maxIDs       = 1 << 20
)

// An event is what phased needs of one struct perf_event_attr.
type event struct {
	record.Layout
	period uint64 // if it is fixed
	isTime bool   // periods are in nanoseconds
}

// events finds the event that wrote each record.
type events struct {
	first    *event
	count    int
	byID     map[uint64]*event
	branches bool // some event records them
}

func (es *events) add(attr, ids []byte) error {
	if es.count++; es.count > maxEvents || len(es.byID)+len(ids)/8 > maxIDs {
		return fmt.Errorf("it has more than %d events or %d ids: record fewer", maxEvents, maxIDs)
	}
	if len(attr) < shortestAttr {
		return errors.New("an event's attributes are cut short: record it again")
	}
	flags := order.Uint64(attr[40:])
	e := &event{
		Layout: record.Layout{SampleType: order.Uint64(attr[24:]), ReadFormat: order.Uint64(attr[32:]), SampleIDAll: flags&unix.PerfBitSampleIDAll != 0},
		isTime: order.Uint32(attr) == unix.PERF_TYPE_SOFTWARE && order.Uint64(attr[8:]) <= unix.PERF_COUNT_SW_TASK_CLOCK,
	}
	if flags&unix.PerfBitFreq == 0 {
		e.period = order.Uint64(attr[16:])
	}
	if len(attr) >= unix.PERF_ATTR_SIZE_VER2 {
		e.BranchSampleType = order.Uint64(attr[72:])
	}
	es.branches = es.branches || e.hasBranches()
	if es.first == nil {
		es.first, es.byID = e, map[uint64]*event{}
	}
	for ; len(ids) >= 8; ids = ids[8:] {
		es.byID[order.Uint64(ids)] = e
	}
	return nil
}

// hasBranches is false for a stack that leaves some taken branches out, such as one of calls alone:
// what ran between two of its records cannot be known.
func (e *event) hasBranches() bool {
	return e.SampleType&unix.PERF_SAMPLE_BRANCH_STACK != 0 && e.BranchSampleType&unix.PERF_SAMPLE_BRANCH_ANY != 0
}

// of returns a record's event. All events of a file keep their ids in the same place.
func (es *events) of(kind uint32, body []byte) *event {
	fields := es.first.SampleType
	if es.count == 1 || fields&(unix.PERF_SAMPLE_ID|unix.PERF_SAMPLE_IDENTIFIER) == 0 {
		return es.first
	}
	if fields&unix.PERF_SAMPLE_IDENTIFIER != 0 {
		fields = 0
	}
	at := 8 * bits.OnesCount64(fields&(unix.PERF_SAMPLE_IP|unix.PERF_SAMPLE_TID|unix.PERF_SAMPLE_TIME|unix.PERF_SAMPLE_ADDR))
	if kind != unix.PERF_RECORD_SAMPLE {
		at = len(body) - 8 - 8*bits.OnesCount64(fields&(unix.PERF_SAMPLE_STREAM_ID|unix.PERF_SAMPLE_CPU))
	}
	if at >= 0 && at+8 <= len(body) {
		if e := es.byID[order.Uint64(body[at:])]; e != nil {
			return e
		}
	}
	return es.first
}
