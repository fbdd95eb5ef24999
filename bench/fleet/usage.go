package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"phased/test/testbed"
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
	for _, bytes := range testbed.FDInfo(pid, "memlock") {
		used.locked += bytes
	}
	count, countErr := proc.FileDescriptorsLen()
	used.descriptors = count
	return used, errors.Join(err, countErr)
}
