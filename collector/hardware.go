package collector

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/elastic/go-perf"
	"golang.org/x/sys/unix"

	"phased/internal/proc"
	"phased/internal/profile/record"
)

// A trigger is the kind of event that drives sampling.
type trigger struct {
	kind     perf.EventType
	config   uint64
	cpus     []int   // the CPUs that can count the event; nil for all
	perNS    float64 // events in a nanosecond of CPU time, as at start-up; see drift
	branches bool
}

var timerTriggers = []trigger{{kind: perf.SoftwareEvent, config: uint64(perf.CPUClock), perNS: 1}}

func (t trigger) runsOn(cpu int) bool {
	return t.cpus == nil || cpu == perf.AnyCPU || slices.Contains(t.cpus, cpu)
}

func (t trigger) attr() perf.Attr {
	attr := baseAttr()
	attr.Type, attr.Config = t.kind, t.config
	if t.branches {
		attr.SampleFormat.BranchStack = true
		attr.BranchSampleFormat = perf.BranchSampleFormat{Privilege: perf.BranchPrivilegeUser, Sample: perf.BranchSampleAny}
	}
	return attr
}

const pmuFolder = "/sys/bus/event_source/devices"

// A coreKind is the cores that share a PMU. A hybrid CPU has more than one.
type coreKind struct {
	config uint64 // the upper half of a hardware event's config, which names the PMU
	cpus   []int  // nil for all
}

func coreKinds(folder string) []coreKind {
	var kinds []coreKind
	lists, _ := filepath.Glob(filepath.Join(folder, "*", "cpus"))
	for _, list := range lists {
		cpus, err := readCPUList(list)
		if pmu := readNumber(filepath.Join(filepath.Dir(list), "type"), 0); err == nil && pmu > 0 {
			kinds = append(kinds, coreKind{uint64(pmu) << 32, cpus})
		}
	}
	if len(kinds) < 2 {
		return []coreKind{{}}
	}
	return kinds
}

// branchTriggers returns the sets of triggers that might record branches, in the order to try them.
func branchTriggers(folder string, kinds []coreKind) [][]trigger {
	var cycles []trigger
	for _, kind := range kinds {
		cycles = append(cycles, trigger{kind: perf.HardwareEvent, config: uint64(perf.CPUCycles) | kind.config, cpus: kind.cpus, branches: true})
	}
	ways := [][]trigger{cycles}
	// AMD's Zen 3 records branches only with the event that counts taken branches.
	if _, err := os.Stat(filepath.Join(folder, "cpu", "events", "branch-brs")); err == nil {
		ways = append(ways, []trigger{{kind: perf.RawEvent, config: 0xc4, branches: true}})
	}
	return ways
}

// probeBranches finds triggers that deliver branch records. Some hypervisors accept an event and then deliver nothing,
// or empty stacks, so each set is tried on this thread.
func probeBranches(kinds []coreKind) (triggers []trigger, err error) {
	for _, triggers = range branchTriggers(pmuFolder, kinds) {
		var perNS float64
		if perNS, err = tryTriggers(triggers); err != nil {
			continue
		}
		for i := range triggers {
			triggers[i].perNS = perNS
		}
		return triggers, nil
	}
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EOPNOTSUPP) || errors.Is(err, unix.EINVAL) {
		err = errors.New("this CPU, or its hypervisor, offers no branch records")
	}
	return nil, explainPerf(err)
}

// tryTriggers returns the rate of events per nanosecond. It fails if no sample had a branch record.
func tryTriggers(triggers []trigger) (perNS float64, err error) {
	const period, trial = 200_000, 4 * time.Millisecond
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	events, err := openOnThisThread(triggers, func(trigger) uint64 { return period })
	if err != nil {
		return 0, err
	}
	defer closeEvents(events)
	for _, event := range events {
		if err := event.MapRingNumPages(16); err != nil {
			return 0, err
		}
	}
	var ran time.Duration
	for start := readClock(unix.CLOCK_THREAD_CPUTIME_ID); ran < trial; ran = readClock(unix.CLOCK_THREAD_CPUTIME_ID) - start {
		for range 10_000 {
			_ = time.Now() // branches in user space, where the events count
		}
	}
	var counted uint64
	for _, event := range events {
		count, _ := event.ReadCount() // a count that cannot be read is 0
		counted += count.Value
	}
	if !slices.ContainsFunc(events, deliveredBranch) {
		return 0, fmt.Errorf("branch records were accepted, but none came in %v", trial)
	}
	return max(period, float64(counted)) / float64(ran), nil
}

// openOnThisThread starts an event for each trigger, on a thread that the caller has locked.
func openOnThisThread(triggers []trigger, period func(trigger) uint64) (events []*perf.Event, err error) {
	for _, t := range triggers {
		attr := t.attr()
		attr.SetSamplePeriod(period(t))
		event, err := perf.Open(&attr, perf.CallingThread, perf.AnyCPU, nil)
		if err != nil {
			closeEvents(events)
			return nil, err
		}
		events = append(events, event)
	}
	return events, nil
}

// hostSwitches is how often the host switches context. It is read only for hardware clocks: with one on each CPU, the
// kernel clears the branch records at every switch, whoever's it is.
type hostSwitches struct {
	total uint64
	perS  float64
}

func (h *hostSwitches) read(elapsed time.Duration) {
	total := proc.ContextSwitches()
	if h.total != 0 && total >= h.total {
		h.perS = float64(total-h.total) / elapsed.Seconds()
	}
	h.total = total
}

func deliveredBranch(event *perf.Event) bool {
	layout := ringLayout(true)
	var raw perf.RawRecord
	var r record.Record
	for event.HasRecord() && event.ReadRawRecord(context.Background(), &raw) == nil {
		if layout.Decode(uint32(raw.Header.Type), raw.Header.Misc, raw.Data, &r) == nil &&
			slices.ContainsFunc(r.Branches, func(b byte) bool { return b != 0 }) {
			return true
		}
	}
	return false
}
