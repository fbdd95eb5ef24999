package lookahead

import (
	"phased/collector/internal/lookahead/micro"
	"phased/internal/isa"
	"phased/word"
)

const addressMask = 1<<micro.AddressBits - 1

// Path decodes the data of a look-ahead sample. It appends to into every transfer of control that the thread was about
// to execute, in order. The miss is the address to pass to Translate, or 0.
//
// The data does not refer to the cache, so evictions cannot invalidate it.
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

// A Verdict is the reason that a site was blacklisted.
type Verdict uint8

// The verdicts, as in bpf/lookahead.c.
const (
	NoOutcome Verdict = 1 + iota // its paths give no word
	TooShort                     // its paths give too few words to justify their cost
)

func (v Verdict) String() string {
	if v == TooShort {
		return "too short"
	}
	return "no outcome"
}

// Blacklisted reports whether a sample's data says that its address has just been blacklisted, and why.
func (c *Cache) Blacklisted(data []uint64) (Verdict, bool) {
	if len(data) == 0 {
		return 0, false
	}
	verdict := Verdict(data[0] >> 56)
	return verdict, verdict != 0
}
