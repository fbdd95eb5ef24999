package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// A periodicTask is work that comes at a steady pace. Its cost is in CPU time, so that it is the same load
// on any machine.
type periodicTask struct {
	every, cost, deadline time.Duration
	step                  func()
}

// Each task needs more than half of the CPU while it runs, so no one weight can suit both.
var (
	requests = periodicTask{every: 90 * time.Millisecond, cost: 15 * time.Millisecond, deadline: 25 * time.Millisecond, step: answer}
	frames   = periodicTask{every: 100 * time.Millisecond, cost: 50 * time.Millisecond, deadline: 80 * time.Millisecond, step: encode}
)

type score struct {
	Met, Due    int
	Batch, Used time.Duration // of CPU time
}

func (s score) onTime() string { return fmt.Sprintf("%.0f%%", 100*float64(s.Met)/float64(s.Due)) }

// runWorker waits for its input to close, does its role's work and prints its score.
func runWorker() error {
	runtime.LockOSThread()
	var only unix.CPUSet
	only.Set(*cpu)
	if err := unix.SchedSetaffinity(0, &only); err != nil {
		return fmt.Errorf("-cpu %d: %w", *cpu, err)
	}
	if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
		return err
	}
	var s score
	for range *rounds {
		if *role == "job" {
			s.perform(frames, 2**phase)
		} else {
			s.perform(requests, *phase)
			s.Batch += work(compact, *phase, time.Now().Add(*phase))
		}
	}
	s.Used = cpuTime()
	return json.NewEncoder(os.Stdout).Encode(s)
}

// perform does a task for a time. Late work is finished, unless the next is due by then.
func (s *score) perform(t periodicTask, length time.Duration) {
	end := time.Now().Add(length)
	for due := time.Now(); due.Before(end); due = due.Add(t.every) {
		time.Sleep(time.Until(due))
		work(t.step, t.cost, due.Add(t.every))
		if s.Due++; time.Since(due) <= t.deadline {
			s.Met++
		}
	}
	time.Sleep(time.Until(end))
}

// work repeats a step until it has used the given CPU time or the time is up. It returns the CPU time used.
func work(step func(), cost time.Duration, until time.Time) time.Duration {
	began := cpuTime()
	for cpuTime()-began < cost && time.Now().Before(until) {
		step()
	}
	return cpuTime() - began
}

func cpuTime() time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &used) // this clock always exists
	return time.Duration(used.Nano())
}

var table [1 << 16]uint32

func answer() {
	for i := range table {
		table[i] = table[uint16(i*31)] + 1
	}
}

func compact() {
	for i := range table {
		table[i/2] += table[i]
	}
}

func encode() {
	for i := range table {
		table[i] ^= table[i]>>3 + 1
	}
}
