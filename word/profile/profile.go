// Package profile defines the stream of samples that every source of branches produces and every consumer reads.
// Times are those of CLOCK_MONOTONIC on the machine that was sampled.
package profile

import (
	"math"
	"time"

	"phased/word"
)

// Resolution is the precision of a profile's times.
const Resolution = 10 * time.Microsecond

// An exhaustive profile, which has every branch, has no times of its own. Each word counts as a microsecond, and a
// sample holds a thousand words.
const (
	ExhaustiveWord   = time.Microsecond
	ExhaustiveSample = 1000
)

// A Source is a way of finding branches.
type Source string

// The sources.
const (
	Auto      Source = "auto" // the first of LBR, Lookahead and Site that works
	LBR       Source = "lbr"
	Lookahead Source = "lookahead"
	Site      Source = "site"
	Exact     Source = "exact"
	Words     Source = "words" // bare words, of unknown origin
)

// A Sink receives one instance's profile: Begin, then samples, looks, usage and gaps in order of time, then End. It
// must not keep or change the slices that it is given.
type Sink interface {
	Begin(Header)
	Sample(*Sample)
	Waits(*Waits)
	Usage(Usage)
	Gap(Gap)
	End(Summary)
}

// A Header describes the instance whose profile follows.
type Header struct {
	Time      time.Duration
	Epoch     time.Time // the date at time zero
	Target    string
	PID       int
	Container string
	Pod       string
	Source    Source
	Transport string
	Runtimes  []string    // whose programs' own functions are frames, such as "python 3.11"
	Methods   *word.Table // grows as the profile goes on
}

// A Sample is what was learned at one tick of a sampling clock.
type Sample struct {
	Time   time.Duration
	Period time.Duration // the CPU time that the sample stands for
	Kernel bool          // taken in the kernel, so it has no At, Words or Path
	At     word.Word     // the sampled instruction
	Words  []word.Word   // consecutive branches; never empty outside the kernel
	// Directed reports whether the taken bits of Words are known. It is false for a site sample, which has one
	// word.
	Directed bool
	Path     []Step // every transfer of control, including the words; filled in only on request

	// Frames are the method numbers of the call stack, innermost first: the kernel's, then the program's.
	Frames   []uint16
	StackEnd StackEnd
	Thread   Thread
	// StackID is optional. Samples that have the same one, other than zero, have the same functions, end and thread.
	StackID uint64
}

// A StackEnd says why a stack has no more frames.
type StackEnd uint8

// The ends of a stack. Traces store these numbers.
const (
	NoStack StackEnd = iota // the profile has no stacks, or none could be taken at this tick
	Whole                   // it reached the thread's outermost frame
	NoRule                  // it reached code that could not be unwound
	TooDeep                 // the rest lay beyond what was copied
)

// A Thread names the thread that a sample fell on.
type Thread struct{ Name, Process string }

// A Step is one transfer of control. The taken bit of From says whether the branch jumped.
type Step struct {
	From, To word.Word
	Kind     word.Kind
}

// Usage is the resources that the instance has used since sampling began.
type Usage struct {
	Time  time.Duration
	Epoch time.Time // moves when the clock is stepped or the machine is suspended
	CPU   time.Duration
	// Detail is nil in most readings, because it costs more to get.
	Detail *Detail
}

// Detail holds the running totals that a [Usage] may have besides CPU time.
type Detail struct {
	User, Kernel         time.Duration
	Faults, Switches     uint64
	Resident             uint64 // the pages in memory now, or 0 if that is not known
	Instructions, Cycles uint64 // 0 without hardware counters
}

// Uncounted is the value of [Detail.Switches] if some context switches were missed since the previous reading.
const Uncounted = math.MaxUint64

// Suspended is the [Gap.Reason] for a time in which the machine slept. The profile's clock stands still during
// such a gap.
const Suspended = "suspended"

// RingFull and Damaged are the reasons of gaps in which samples found no room, and in which a trace is unreadable.
const (
	RingFull = "ring full"
	Damaged  = "damaged trace"
)

// A Gap is a stretch in which samples were lost.
type Gap struct {
	Time   time.Duration
	Lost   uint64
	Reason string
}

// A Summary ends a profile.
type Summary struct {
	Time          time.Duration
	Reason        string
	Samples       uint64
	BranchEntries uint64  // hardware branch records read, empty ones too
	Overhead      float64 // in cores
	Blacklist     []Blacklisted
}

// Blacklisted is a site at which look-ahead is no longer tried.
type Blacklisted struct {
	At     word.Word
	Reason string
}

// Pace is how fast and how closely the reader of a live profile wants it sampled.
type Pace struct {
	Rate      float64       // the highest useful rate, in samples a second
	LeastRate float64       // a lower rate is worth more than Effort, up to most of Limit
	Latency   time.Duration // how long a sample may wait to be read
	Effort    float64       // the multiple of the overhead budget that may be spent now
	Limit     float64       // the multiple of the budget that the mean overhead may reach
	Idle      bool          // the instance is idle, so read only when a sample arrives
	Detail    bool          // read the usage in detail

	Undirected float64 // the share of samples that need no look-ahead

	// The samples from Began to Confirmed are of the present phase. Both are zero if there is none.
	Began, Confirmed time.Duration
	WakeOnNovelty    bool // read at once when samples fall where those did not

	Looks    float64       // the most looks at the threads that are useful, a second
	RanSince time.Duration // looks leave out the threads that have not run since then; zero leaves out none
	Quiet    bool          // the instance has all but stopped running; a look is due as soon as this is set
}

// SendEvent gives a sink an event that a trace holds, as JSON, if the sink has a method Event to take it.
func SendEvent(sink Sink, text []byte) {
	if s, ok := sink.(interface{ Event([]byte) }); ok {
		s.Event(text)
	}
}
