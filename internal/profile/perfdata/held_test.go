package perfdata

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"phased/word/profile"
)

// A census is a sink that counts one process's samples by their thread and innermost frame.
type census struct {
	profile.Discard
	header    profile.Header
	samples   map[string]int
	latest    time.Duration
	backwards bool
}

func (c *census) Begin(h profile.Header) { c.header, c.latest = h, h.Time }

func (c *census) Sample(s *profile.Sample) {
	c.backwards, c.latest = c.backwards || s.Time < c.latest, s.Time
	c.samples[s.Thread.Name+" "+c.header.Methods.Method(s.Frames[0]).Object]++
}

func TestKernelSamplesBeforeTheFirstInUserSpace(t *testing.T) {
	const user, kernel = unix.PERF_RECORD_MISC_USER, unix.PERF_RECORD_MISC_KERNEL
	const many = maxHeldBytes / 100 // more than can be held
	attr, _ := binary.Append(nil, order, unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Size: uint32(binary.Size(unix.PerfEventAttr{})), Sample: 1e6,
		Sample_type: unix.PERF_SAMPLE_IP | unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME, Bits: unix.PerfBitSampleIDAll,
	})
	file, now := append(order.AppendUint64([]byte(Magic), pipeHeaderSize), recordOf(recordAttr, attr)...), uint64(0)
	add := func(kind uint32, misc uint16, pid uint64, fields ...uint64) {
		now += 1e6
		raw := recordOf(kind, append(fields, pid<<32|pid, now))
		order.PutUint16(raw[4:], misc)
		file = append(file, raw...)
	}
	exec := func(pid uint64, name string) {
		add(unix.PERF_RECORD_COMM, unix.PERF_RECORD_MISC_COMM_EXEC, pid, pid<<32|pid, order.Uint64(append([]byte(name), make([]byte, 8)...)))
	}
	sample := func(pid uint64, mode uint16, count int) {
		for range count {
			add(unix.PERF_RECORD_SAMPLE, mode, pid, 0x1000)
		}
	}
	exec(4, "flusher")
	sample(4, kernel, many)
	exec(5, "sh")
	sample(5, kernel, 2)
	exec(6, "worker")
	sample(6, kernel, 4)
	exec(5, "app")
	sample(5, kernel, 3)
	sample(5, user, 1)

	var sinks []*census
	err := Read(bytes.NewReader(file), nil, Options{Warn: func(error) {}}, func() (profile.Sink, error) {
		sinks = append(sinks, &census{samples: map[string]int{}})
		return sinks[len(sinks)-1], nil
	})
	var got []string
	for _, c := range sinks {
		got = append(got, fmt.Sprint(c.header.Target, " ", c.samples))
		if c.backwards {
			t.Errorf("the samples of %s are out of order", c.header.Target)
		}
	}
	want := []string{
		fmt.Sprintf("flusher map[flusher [kernel]:%d]", many),
		"app map[app [kernel]:3 app [unknown]:1 sh [kernel]:2]",
		"worker map[worker [kernel]:4]",
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
