package perfdata

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"phased/word/profile"
)

// eventsPipe returns a pipe-mode file of the given events, whose ids count from 1.
func eventsPipe(attrs []unix.PerfEventAttr, records ...[]byte) []byte {
	file := order.AppendUint64([]byte(Magic), pipeHeaderSize)
	for i, attr := range attrs {
		attr.Size = uint32(binary.Size(attr))
		attr.Sample_type |= unix.PERF_SAMPLE_IDENTIFIER | unix.PERF_SAMPLE_IP | unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME
		raw, _ := binary.Append(nil, order, attr)
		file = append(file, recordOf(recordAttr, order.AppendUint64(raw, uint64(i+1)))...)
	}
	return append(file, bytes.Join(records, nil)...)
}

func sampleOf(id, pid, ms uint64) []byte {
	return recordOf(unix.PERF_RECORD_SAMPLE, []uint64{id, 0x1000, pid<<32 | pid, ms * 1e6, 0})
}

func namesRecord(names ...string) []byte {
	body := order.AppendUint64(order.AppendUint64(nil, featureEventDesc), uint64(len(names)))
	for _, name := range names {
		body = append(order.AppendUint64(body, uint64(len(name))<<32), name...)
	}
	return recordOf(recordFeature, body)
}

var (
	clock  = unix.PerfEventAttr{Type: unix.PERF_TYPE_SOFTWARE, Sample: 1e6}
	faults = unix.PerfEventAttr{Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_PAGE_FAULTS, Sample: 1}
)

func TestEventsThatThisMachineLacks(t *testing.T) {
	type attrs = []unix.PerfEventAttr
	hardware := func(config uint64) unix.PerfEventAttr { return unix.PerfEventAttr{Config: config, Sample: 1000} }
	stacks := func(attr unix.PerfEventAttr) unix.PerfEventAttr {
		attr.Sample_type, attr.Branch_sample_type = unix.PERF_SAMPLE_BRANCH_STACK, unix.PERF_SAMPLE_BRANCH_ANY
		return attr
	}
	cycles, instructions := hardware(unix.PERF_COUNT_HW_CPU_CYCLES), hardware(unix.PERF_COUNT_HW_INSTRUCTIONS)
	offCPU := unix.PerfEventAttr{Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_BPF_OUTPUT, Sample: 1}
	// The first event has one sample, the second two and the third four, so the sum says which counted.
	for name, c := range map[string]struct {
		events attrs
		names  []string
		want   uint64
	}{
		"instructions and misses":     {attrs{instructions, cycles, hardware(unix.PERF_COUNT_HW_CACHE_MISSES)}, nil, 2},
		"a tracepoint, time off CPU":  {attrs{{Type: unix.PERF_TYPE_TRACEPOINT, Sample: 1}, offCPU, clock}, nil, 4},
		"two measures of time":        {attrs{clock, cycles}, nil, 1},
		"a hybrid CPU":                {attrs{hardware(4 << 32), hardware(7 << 32), clock}, nil, 3},
		"time with branches":          {attrs{clock, stacks(cycles), stacks(instructions)}, nil, 2},
		"branches without time":       {attrs{faults, stacks(instructions)}, nil, 2},
		"cycles by a CPU's own codes": {attrs{{Type: 8}, {Type: 8}, {Type: 9}}, []string{"stalled-cycles-backend", "a53/cpu_cycles/", "a72/cycles/u"}, 6},
	} {
		records := [][]byte{namesRecord(c.names...)}
		for i := range uint64(len(c.events)) {
			records = append(records, bytes.Repeat(sampleOf(i+1, 5, i+1), 1<<i))
		}
		if got, err := count(eventsPipe(c.events, records...), Options{}); err != nil || got.samples != c.want {
			t.Errorf("%s: got %d samples and %v, want %d", name, got.samples, err, c.want)
		}
	}
}

func TestEachCgroupKeepsItsEvent(t *testing.T) {
	got, err := count(eventsPipe([]unix.PerfEventAttr{clock, clock}, sampleOf(1, 5, 1), sampleOf(2, 6, 2)), Options{})
	if err != nil || got.targets != 2 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestOverwrittenRingKeepsItsTimes(t *testing.T) {
	backward, round := clock, recordOf(recordRound, []byte{})
	backward.Bits = bitWriteBackward
	tracking := faults
	tracking.Bits = unix.PerfBitSampleIDAll
	named := recordOf(unix.PERF_RECORD_COMM, []uint64{5<<32 | 5, 'x', 5<<32 | 5, 9e6, 1})
	file := eventsPipe([]unix.PerfEventAttr{tracking, backward}, named, round, round, sampleOf(2, 5, 3), sampleOf(2, 5, 2), round)
	var got times
	err := Read(bytes.NewReader(file), nil, Options{}, func() (profile.Sink, error) { return &got, nil })
	if err != nil || !slices.Equal(got.all, []time.Duration{2, 3}) {
		t.Errorf("got %d, %v", got.all, err)
	}
}

func TestThreadsAreMergedByTime(t *testing.T) {
	var got times
	var options Options
	options.OpenThreads = func() (files []io.Reader, _ error) {
		for _, all := range [][]uint64{{1, 6, 3}, {}, {2, 4, 5}} {
			var file bytes.Buffer
			for _, ms := range all {
				file.Write(sampleOf(1, 5, ms))
			}
			files = append(files, &file)
		}
		return files, nil
	}
	attr := eventsPipe([]unix.PerfEventAttr{clock})[pipeHeaderSize+headerSize:]
	attr = attr[:len(attr)-8]
	head, _ := binary.Append(nil, order, fileHeader{
		Magic: [8]byte([]byte(Magic)), Size: 104, AttrSize: uint64(len(attr) + 16), Attrs: section{104, uint64(len(attr) + 16)},
		Data: section{uint64(120 + len(attr)), headerSize}, Features: [4]uint64{1 << featureDirFormat},
	})
	file := bytes.NewReader(slices.Concat(head, attr, make([]byte, 16), recordOf(recordRound, []byte{})))
	err := Read(file, file, options, func() (profile.Sink, error) { return &got, nil })
	if err != nil || !slices.Equal(got.all, []time.Duration{1, 2, 3, 4, 5, 6}) {
		t.Errorf("got %d, %v", got.all, err)
	}
}

func TestNoEventOfTimeIsRefused(t *testing.T) {
	member := clock
	member.Sample, member.Read_format = 0, unix.PERF_FORMAT_GROUP
	for want, events := range map[string][]unix.PerfEventAttr{
		"(page-faults) measures time: record with -e cycles": {faults},
		"put it first in its group":                          {faults, member},
	} {
		if _, err := count(eventsPipe(events, namesRecord("page-faults"), sampleOf(1, 5, 1)), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSamplesWithoutTimesTakeTheirCPUTime(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	path := perfRecord(t, spinner(t, t.TempDir()+"/spin", "spin"), "--no-timestamp", "--no-period", "-F", "500")
	got := mustCount(t, path, Options{})
	if got.cpu != time.Duration(got.samples)*2*time.Millisecond || got.longest >= got.cpu || got.longest < got.cpu/3 {
		t.Errorf("got %+v", got)
	}
}
