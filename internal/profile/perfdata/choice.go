package perfdata

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A rank says how well an event's samples show phases. Samples of page faults or cache misses, for example, do not
// show where the time goes, and have rank 0.
type rank uint8

const (
	withBranches rank = 1 << iota
	ofTime
)

// cycleNames matches the names of CPU-specific events that count a core's cycles.
var cycleNames = regexp.MustCompile(`(?i)(^|/)((cpu[-_]|ref-|bus-)?cycles|cpu_clk_unhalted\.(thread|core|ref_tsc)(_p)?|ls_not_halted_cyc)([/:,]|$)`)

// classify finds out what an event measures. It is called again once the event's name is known.
func (es *events) classify(e *event) {
	switch e.kind {
	case unix.PERF_TYPE_SOFTWARE, unix.PERF_TYPE_TRACEPOINT:
		e.isTime = e.isClock()
	case unix.PERF_TYPE_HARDWARE:
		counter := uint32(e.config)
		e.isTime = counter == unix.PERF_COUNT_HW_CPU_CYCLES || counter == unix.PERF_COUNT_HW_REF_CPU_CYCLES || counter == unix.PERF_COUNT_HW_BUS_CYCLES
		e.pmu = uint32(e.config >> 32)
	default:
		e.isTime, e.pmu = cycleNames.MatchString(e.name), e.kind
	}
	es.best = max(es.best, e.rank())
	es.backward = es.backward || e.flags&bitWriteBackward != 0 && e.rank() != 0
}

func (e *event) isClock() bool {
	return e.kind == unix.PERF_TYPE_SOFTWARE && e.config <= unix.PERF_COUNT_SW_TASK_CLOCK
}

// isOnlyRead reports whether e takes no samples of its own, because its group's leader takes them.
func (e *event) isOnlyRead() bool { return e.interval == 0 && e.ReadFormat&unix.PERF_FORMAT_GROUP != 0 }

func (e *event) rank() (r rank) {
	if e.isOnlyRead() {
		return 0
	}
	if e.isTime {
		r |= ofTime
	}
	if e.hasBranches() {
		r |= withBranches
	}
	return r
}

func (es *events) plays(e *event) bool { return e != nil && es.best != 0 && e.rank() == es.best }

// check returns an error if there are events, and none of them can be played.
func (es *events) check() error {
	switch {
	case es.best != 0 || len(es.all) == 0:
		return nil
	case slices.ContainsFunc(es.all, func(e *event) bool { return e.isTime }):
		return fmt.Errorf("of its events (%s), the one that measures time takes no samples: put it first in its group, or leave out :S", es.names(0))
	}
	return fmt.Errorf("none of its events (%s) measures time: record with -e cycles or -e cpu-clock as well", es.names(0))
}

// names lists the first few events of a rank.
func (es *events) names(r rank) string {
	const most = 8
	var names []string
	for _, e := range es.all {
		if e.rank() == r {
			names = append(names, e.name)
		}
	}
	if len(names) > most {
		names = append(names[:most], "...")
	}
	return strings.Join(names, ", ")
}

// samplers are the events whose samples count for one process, in user space and in the kernel.
type samplers struct{ user, kernel []*event }

// admit reports whether an event's samples count. Among events that measure the same time, the first to sample the
// process wins. The choice is made for each process and each CPU mode, so that no part is lost of a measurement
// that is split by cgroup, by :u and :k, or by the kinds of core in a hybrid CPU.
func (s *samplers) admit(e *event, inKernel bool) bool {
	taken := &s.user
	if inKernel && e.flags&unix.PerfBitExcludeKernel == 0 { // An event that excludes the kernel samples there only when its interrupt is late.
		taken = &s.kernel
	}
	for _, other := range *taken {
		if other.pmu == e.pmu || other.pmu == 0 || e.pmu == 0 {
			return other == e
		}
	}
	if len(*taken) == maxKindsOfCore {
		return false
	}
	*taken = append(*taken, e)
	return true
}

// maxKindsOfCore is more than any CPU has.
const maxKindsOfCore = 8
