package proc

import "golang.org/x/sys/unix"

// ForbidCoreDumps keeps this process's memory out of core files, whatever its limits and core_pattern are. Call it
// before holding a target's stack. Unlike a limit on their size, it does not pass to the programs that are started.
func ForbidCoreDumps() {
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // fails only for a bad argument
}
