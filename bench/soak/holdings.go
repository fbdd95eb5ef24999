package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cilium/ebpf"
	"github.com/prometheus/procfs"
)

const heading = "    time  RSS MB  descriptors  threads  BPF MB  members  CPU s  targets"

// printHoldings prints a line of what a process holds.
func printHoldings(pid int, elapsed time.Duration) error {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return err
	}
	stat, statErr := proc.Stat()
	descriptors, countErr := proc.FileDescriptorsLen()
	locked, members, mapsErr := mapUse(pid)
	fmt.Printf("%8v %7.1f %12d %8d %7.1f %8d %6.1f %8d\n", elapsed.Round(time.Second), float64(stat.ResidentMemory())/1e6,
		descriptors, stat.NumThreads, float64(locked)/1e6, members, stat.CPUTime(), lives.Load())
	return errors.Join(statErr, countErr, mapsErr)
}

// mapUse returns the bytes in a process's BPF maps, and the entries in the one called members.
func mapUse(pid int) (locked uint64, members int, err error) {
	for id := range mapIDs(pid) {
		m, err := ebpf.NewMapFromID(id)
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

func mapIDs(pid int) map[ebpf.MapID]bool {
	ids := map[ebpf.MapID]bool{}
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", pid))
	for _, file := range files {
		text, _ := os.ReadFile(file) // it may have been closed
		_, rest, _ := strings.Cut(string(text), "map_id:")
		var id ebpf.MapID
		if _, err := fmt.Sscan(rest, &id); err == nil {
			ids[id] = true
		}
	}
	return ids
}
