package runtimes

import (
	"time"

	"golang.org/x/sys/unix"
)

// Now reads the clock of [Tick.Time].
func Now() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &t) // every kernel has this clock
	return time.Duration(t.Nano())
}
