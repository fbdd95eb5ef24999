// Package profile defines the stream that every source of branches produces and all that reads
// branches consumes. Its times are those of CLOCK_MONOTONIC where it was sampled.
package profile

import (
	"math"
	"time"

	"phased/word"
)

// Resolution is that of a profile's times.
const Resolution = 10 * time.Microsecond

// An exhaustive profile has no times of its own. Each word counts as a microsecond, and a sample is
// a millisecond of them.
const (
	ExhaustiveWord   = time.Microsecond
	ExhaustiveSample = 1000
)

// A Source is a way of finding branches.
type Source string

// The sources.
const (
	Auto      Source = "auto" // the first of the next three that delivers
	LBR       Source = "lbr"
	Lookahead Source = "lookahead"
	Site      Source = "site"
	Exact     Source = "exact"
	Words     Source = "words" // bare words, of unknown origin
)

// A Sink takes one target's profile: Begin, then samples, usage and gaps in order of time, then End.
// It must not keep the slices that it is given.
type Sink interface {
	Begin(Header)
	Sample(*Sample)
	Usage(Usage)
	Gap(Gap)
	End(Summary)
}

// A Header says whose profile follows.
type Header struct {
	Time      time.Duration
	Epoch     time.Time // the date at time zero
	Target    string
	PID       int
	Container string
	Pod       string
	Source    Source
	Transport string
	Methods   *word.Table // grows as the profile goes on
}

// A Sample is what was learned at one tick of a sampling clock.
type Sample struct {
	Time   time.Duration
	Period time.Duration // the CPU time that it stands for
	Kernel bool          // taken in the kernel; it has no more than its time
	At     word.Word     // the sampled instruction
	Words  []word.Word   // consecutive branches; never empty outside the kernel
	// Directed is false for a site sample, whose one word has a taken bit that means nothing.
	Directed bool
	Path     []Step // all transfers, the words among them; filled in only where asked for
}

// A Step is one transfer of control. From's taken bit says whether it was made.
type Step struct {
	From, To word.Word
	Kind     word.Kind
}

// Usage is what the target has used since sampling began.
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
	Instructions, Cycles uint64 // 0 without hardware counters
}

// Uncounted stands for the total of switches in a reading if some since the one before were missed.
const Uncounted = math.MaxUint64

// Suspended is the reason of a gap in which the machine slept. The profile's clock stood still meanwhile.
const Suspended = "suspended"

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

// Blacklisted is a site from which look-ahead has given up.
type Blacklisted struct {
	At     word.Word
	Reason string
}

// Pace is what the reader of a live profile asks of the sampling.
type Pace struct {
	Rate    float64       // the most samples a second that would be of use
	Latency time.Duration // how long a sample may wait to be read
	Effort  float64       // the multiple of the overhead budget that may be spent now
	Limit   float64       // the multiple that the mean may reach
	Idle    bool          // the target is idle: read when a sample comes
	Detail  bool          // read the usage in detail
}
