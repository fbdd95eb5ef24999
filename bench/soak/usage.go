package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/cilium/ebpf"
	"github.com/prometheus/procfs"

	"phased/test/testbed"
)

const heading = "    time  RSS MB  descriptors  threads  BPF MB  members  CPU s  targets"

// printUsage prints a line of a process's memory, descriptors and other resources.
func printUsage(pid int, elapsed time.Duration) error {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return err
	}
	stat, statErr := proc.Stat()
	descriptors, countErr := proc.FileDescriptorsLen()
	locked, members, mapsErr := mapUse(pid)
	fmt.Printf("%8v %7.1f %12d %8d %7.1f %8d %6.1f %8d\n", elapsed.Round(time.Second), float64(stat.ResidentMemory())/1e6,
		descriptors, stat.NumThreads, float64(locked)/1e6, members, stat.CPUTime(), launches.Load())
	return errors.Join(statErr, countErr, mapsErr)
}

// mapUse returns the bytes in a process's BPF maps, and the entries in the one called members.
func mapUse(pid int) (locked uint64, members int, err error) {
	for _, id := range testbed.FDInfo(pid, "map_id") {
		m, err := ebpf.NewMapFromID(ebpf.MapID(id))
		if err != nil {
			return 0, 0, err
		}
		defer m.Close()
		info, err := m.Info()
		if err != nil {
			return 0, 0, err
		}
		bytes, _ := info.Memlock()
		locked += bytes
		if info.Name == "members" {
			var key uint32
			var value []byte
			for entries := m.Iterate(); entries.Next(&key, &value); {
				members++
			}
		}
	}
	return locked, members, nil
}
