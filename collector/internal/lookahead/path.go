package lookahead

import (
	"phased/collector/internal/lookahead/micro"
	"phased/internal/isa"
	"phased/word"
)

const addressMask = 1<<micro.AddressBits - 1

// Path decodes the data of a look-ahead sample. It appends to into every transfer of control that the
// thread was about to execute, in order. Miss is the address to pass to Translate, or 0.
//
// The data stands on its own, so it stays right whatever has been evicted since.
func (c *Cache) Path(data []uint64, into []isa.Branch) (branches []isa.Branch, miss uint64) {
	if len(data) == 0 {
		return into, 0
	}
	for rest := data[1:]; len(rest) >= 2; rest = rest[2:] {
		into = append(into, isa.Branch{
			From:  rest[0] & addressMask,
			To:    rest[1],
			Kind:  word.Kind(rest[0] >> micro.AddressBits),
			Taken: rest[0]>>63 != 0,
		})
	}
	return into, data[0] & addressMask
}

// A Stop is the reason that a path ended.
type Stop uint8

// The reasons, as in bpf/lookahead_machine.h.
const (
	Skipped     Stop = iota // no path was followed
	Full                    // it has all the words that were wanted
	Budget                  // it ran out of steps or of room
	Unknown                 // a transfer depends on an unknown value
	Unsupported             // it met an instruction such as a system call
	Fault                   // memory could not be read
	Miss                    // a translation is missing or stale
)

func (s Stop) String() string {
	return [...]string{"skipped", "full", "budget", "unknown", "unsupported", "fault", "miss"}[s]
}

// Stopped tells from the data of a sample why its path ended.
func Stopped(data []uint64) Stop {
	if len(data) == 0 {
		return Skipped
	}
	return Stop(data[0] >> micro.AddressBits)
}

// A Verdict is the reason that a site was blacklisted.
type Verdict uint8

// The verdicts, as in bpf/lookahead.c.
const (
	NoOutcome Verdict = 1 + iota // its paths give no word
	TooShort                     // they give too few to repay their cost
)

func (v Verdict) String() string {
	if v == TooShort {
		return "too short"
	}
	return "no outcome"
}

// Blacklisted tells from the data of a sample whether it has just got its own address blacklisted.
func (c *Cache) Blacklisted(data []uint64) (Verdict, bool) {
	if len(data) == 0 {
		return 0, false
	}
	verdict := Verdict(data[0] >> 56)
	return verdict, verdict != 0
}
