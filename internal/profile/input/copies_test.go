package input

import (
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"phased/internal/profile/perfdata"
	"phased/internal/profile/trace"
	"phased/word/profile"
)

// writePerfPipe writes what `perf record -o -` would for a sample of each pid, a millisecond apart.
func writePerfPipe(t *testing.T, pids []uint64) string {
	const attrRecord, attrSize, period = 64, 128, uint64(time.Millisecond)
	data := binary.LittleEndian.AppendUint64([]byte(perfdata.Magic), 16)
	add := func(kind uint64, fields ...uint64) {
		head := kind | unix.PERF_RECORD_MISC_USER<<32 | uint64(8+8*len(fields))<<48
		data, _ = binary.Append(data, binary.LittleEndian, append([]uint64{head}, fields...))
	}
	attr := [attrSize / 8]uint64{unix.PERF_TYPE_SOFTWARE | attrSize<<32, unix.PERF_COUNT_SW_CPU_CLOCK, period, unix.PERF_SAMPLE_IP | unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME}
	add(attrRecord, attr[:]...)
	for i, pid := range pids {
		add(unix.PERF_RECORD_SAMPLE, 0x400000, pid|pid<<32, uint64(i+1)*period)
	}
	path := filepath.Join(t.TempDir(), "perf.data")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

type noProgress struct{}

func (noProgress) Reader(r io.Reader, _ string, _ int64) io.Reader { return r }
func (noProgress) Clear()                                          {}

type timesSink struct {
	profile.Discard
	times []time.Duration
}

func (s *timesSink) Sample(sample *profile.Sample) { s.times = append(s.times, sample.Time) }

func TestPerfDataPlaysAgainWithOrWithoutACopy(t *testing.T) {
	for busiest, wantsCopy := range map[uint64]bool{maxCopies: true, maxCopies + 1: false} {
		var pids []uint64
		for pid := range uint64(2 * maxCopies) {
			pids = append(pids, pid+1)
		}
		options := Options{Options: perfdata.Options{Warn: func(error) {}}, Format: Auto, Progress: noProgress{}}
		p, sink, err := OpenBusiest(t.Context(), writePerfPipe(t, append(pids, busiest, busiest)), options, func(trace.Context) (profile.Sink, error) { return new(timesSink), nil })
		if err != nil {
			t.Fatal(err)
		}
		first, second := sink.(*timesSink), new(timesSink)
		if err := p.Play(t.Context(), second); err != nil || len(first.times) != 3 || !slices.Equal(first.times, second.times) || (p.copied != nil) != wantsCopy {
			t.Errorf("pid %d: got %v and then %v, %v", busiest, first.times, second.times, err)
		}
		_ = p.Close()
	}
}
