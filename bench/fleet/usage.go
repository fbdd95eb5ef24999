package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// usage is what a process has used.
type usage struct {
	cores       float64
	resident    uint64 // at its peak
	locked      uint64 // by BPF maps and programs; the part that is mapped is resident too
	descriptors int
}

func (u usage) String() string {
	return fmt.Sprintf("%.2f%% of a core, %d descriptors, %.0f MB (%.0f resident at the peak, %.0f in BPF)",
		100*u.cores, u.descriptors, float64(u.resident+u.locked)/1e6, float64(u.resident)/1e6, float64(u.locked)/1e6)
}

func usageDuring(pid int, work func() error) (usage, error) {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return usage{}, err
	}
	clock, began := ^int32(pid)<<3|2, time.Now() // MAKE_PROCESS_CPUCLOCK
	var before, after unix.Timespec
	if err := errors.Join(unix.ClockGettime(clock, &before), work(), unix.ClockGettime(clock, &after)); err != nil {
		return usage{}, err
	}
	used := usage{cores: float64(after.Nano()-before.Nano()) / float64(time.Since(began))}
	status, err := proc.NewStatus()
	used.resident = status.VmHWM
	used.descriptors, used.locked = descriptors(pid)
	return used, err
}

// descriptors counts a process's descriptors, and the memory that they lock.
func descriptors(pid int) (count int, locked uint64) {
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", pid))
	seen := map[string]bool{} // two descriptors of one map read alike
	for _, file := range files {
		text, _ := os.ReadFile(file) // it may have been closed
		_, rest, _ := strings.Cut(string(text), "memlock:")
		var bytes uint64
		if _, err := fmt.Sscan(rest, &bytes); err == nil && !seen[rest] {
			locked, seen[rest] = locked+bytes, true
		}
	}
	return len(files), locked
}
