package main

import (
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"phased/event"
	"phased/test/needs"
)

// floodRings maps memory on each CPU, more often than a ring has room to announce.
func floodRings(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var allowed unix.CPUSet
	check(t, unix.SchedGetaffinity(0, &allowed))
	for cpu := range 1024 {
		var one unix.CPUSet
		if one.Set(cpu); !allowed.IsSet(cpu) {
			continue
		}
		check(t, unix.SchedSetaffinity(0, &one))
		for range 12_000 {
			page, err := unix.Mmap(-1, 0, 1, unix.PROT_READ, unix.MAP_PRIVATE|unix.MAP_ANON)
			check(t, err)
			check(t, unix.Munmap(page))
		}
	}
	check(t, unix.SchedSetaffinity(0, &allowed))
}

func TestIdleTargetsSurviveLostRecords(t *testing.T) {
	needs.Root(t)
	changed, asleep := startTarget(t), startTarget(t)
	other := compile(t, "rebuilt", "-O0", "-fpatchable-function-entry=200")
	for target, orders := range map[*program][]string{changed: {"exec " + other}, asleep: nil} {
		w := attach(t, target)
		w.await(event.Idle)
		check(t, w.cmd.Process.Signal(syscall.SIGSTOP))
		floodRings(t)
		target.do(orders...)
		check(t, w.cmd.Process.Signal(syscall.SIGCONT))
		floodRings(t) // the kernel tells of a loss with its next record
		target.do("worker", "job beta")
		w.awaitPhase("beta")
		target.do("exit")
		w.finish()
	}
}
