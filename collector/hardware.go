package collector

import (
	"cmp"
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

// A pulse is the kind of event that drives sampling.
type pulse struct {
	kind     perf.EventType
	config   uint64
	cpus     []int   // that can count it; nil for all
	perNS    float64 // events in a nanosecond of CPU time
	branches bool
}

var timerPulse = []pulse{{kind: perf.SoftwareEvent, config: uint64(perf.CPUClock), perNS: 1}}

func (p pulse) runsOn(cpu int) bool {
	return p.cpus == nil || cpu == perf.AnyCPU || slices.Contains(p.cpus, cpu)
}

func (p pulse) attr() perf.Attr {
	attr := baseAttr()
	attr.Type, attr.Config = p.kind, p.config
	if p.branches {
		attr.SampleFormat.BranchStack = true
		attr.BranchSampleFormat = perf.BranchSampleFormat{Privilege: perf.BranchPrivilegeUser, Sample: perf.BranchSampleAny}
	}
	return attr
}

const pmuFolder = "/sys/bus/event_source/devices"

// branchPulses returns the ways in which a CPU might record branches, in the order to try them.
func branchPulses(folder string) [][]pulse {
	cycles := pulse{kind: perf.HardwareEvent, config: uint64(perf.CPUCycles), branches: true}
	// A hybrid part has a PMU for each kind of core, which lists its CPUs and is named in the upper
	// half of the event.
	var hybrid []pulse
	lists, _ := filepath.Glob(filepath.Join(folder, "*", "cpus"))
	for _, list := range lists {
		cpus, err := readCPUList(list)
		if pmu := readNumber(filepath.Join(filepath.Dir(list), "type"), 0); err == nil && pmu > 0 {
			one := cycles
			one.config, one.cpus = cycles.config|uint64(pmu)<<32, cpus
			hybrid = append(hybrid, one)
		}
	}
	if len(hybrid) > 1 {
		return [][]pulse{hybrid}
	}
	ways := [][]pulse{{cycles}}
	// AMD's Zen 3 records branches only with the event that counts taken ones. There is about one
	// of those in ten cycles.
	if _, err := os.Stat(filepath.Join(folder, "cpu", "events", "branch-brs")); err == nil {
		ways = append(ways, []pulse{{kind: perf.RawEvent, config: 0xc4, perNS: 0.3, branches: true}})
	}
	return ways
}

// probeBranches finds events that deliver branch records. Some hypervisors accept an event and then
// deliver nothing, or empty stacks, so it is tried on this thread.
func probeBranches() (pulses []pulse, err error) {
	for _, pulses = range branchPulses(pmuFolder) {
		var perNS float64
		if perNS, err = tryPulses(pulses); err != nil {
			continue
		}
		for i := range pulses {
			pulses[i].perNS = cmp.Or(pulses[i].perNS, perNS)
		}
		return pulses, nil
	}
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EOPNOTSUPP) || errors.Is(err, unix.EINVAL) {
		err = errors.New("this CPU, or its hypervisor, offers no branch records")
	}
	return nil, explainPerf(err)
}

// tryPulses returns how many events came in a nanosecond, if any of them brought a branch.
func tryPulses(pulses []pulse) (perNS float64, err error) {
	const period, trial = 200_000, 4 * time.Millisecond
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var events []*perf.Event
	defer func() { closeEvents(events) }()
	for _, p := range pulses {
		attr := p.attr()
		attr.SetSamplePeriod(period)
		event, err := perf.Open(&attr, perf.CallingThread, perf.AnyCPU, nil)
		if err != nil {
			return 0, err
		}
		events = append(events, event)
		if err := event.MapRingNumPages(16); err != nil {
			return 0, err
		}
	}
	for start := threadTime(); threadTime()-start < trial; {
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
	return max(0.5, float64(counted)/float64(trial)), nil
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

func threadTime() time.Duration {
	used, _ := proc.ReadClock(unix.CLOCK_THREAD_CPUTIME_ID)
	return used
}
