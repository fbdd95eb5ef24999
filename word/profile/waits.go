package profile

import "time"

// Waits is one look at the threads of an instance. Threads that have not run for a long while are background,
// and are left out.
type Waits struct {
	Time    time.Duration
	Running int // threads that were on a CPU
	Waiting []Wait
}

// A Wait is a place where threads were waiting.
type Wait struct {
	Kind     WaitKind
	Threads  int
	Percent  int      // their part of the CPU time that the look's threads have used since the last look
	Frames   []uint16 // as in a sample, but with none of the kernel's
	StackEnd StackEnd
	Thread   Thread // one of them
}

// A WaitKind says what a thread waits for.
type WaitKind string

// These are the kinds of wait.
const (
	OnLock    WaitKind = "lock"    // to take a mutex, a monitor, a semaphore or a file lock
	OnEvent   WaitKind = "event"   // in epoll, poll or accept, or on a condition variable
	OnDisk    WaitKind = "disk"    // for a file's pages
	OnNetwork WaitKind = "network" // on a socket or a pipe
	OnTimer   WaitKind = "sleep"
	OnChild   WaitKind = "child"
	OnOther   WaitKind = "other"
	OnCPU     WaitKind = "cpu" // runnable, but not running
)

// WaitKinds lists the kinds. Traces store a kind as its index here.
var WaitKinds = []WaitKind{OnOther, OnLock, OnEvent, OnDisk, OnNetwork, OnTimer, OnChild, OnCPU}
