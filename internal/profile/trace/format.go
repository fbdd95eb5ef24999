// Package trace saves a profile to a file and reads it back. docs/traces.md describes the format.
package trace

import (
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"time"

	"phased/word"
	"phased/word/profile"
)

// Magic begins every trace. The version follows it, as one byte.
const Magic = "PHASED\x00"

const version = 2

// A frame is frameMark, the length and the CRC-32C of its body, and the body.
const (
	frameMark   = "\xf5\x9eFr"
	frameHeader = len(frameMark) + 8
	// A frame is written once it is this old or its columns this long, so that little is ever unsaved.
	frameAge  = 700 * time.Millisecond
	frameSize = 1 << 20
	maxFrame  = 16 << 20 // a reader refuses a larger frame, compressed or not
)

var (
	order      = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// A frame's body consists of these columns. Each is compressed separately, because similar data compresses better.
const (
	tapeColumn   = iota // a tag for each record, and the rare records' contents
	timeColumn          // each record's time, relative to the previous record
	stepColumn          // the steps of each sample, by id
	placeColumn         // each sample's sampled instruction
	defineColumn        // what the ids of steps stand for
	stackColumn         // from version 2: the stack of each sample, by id
	nodeColumn          // what those ids stand for
	columns
)

// The tags of records.
const (
	tagDirected = iota // a sample with its path
	tagSite
	tagKernel
	tagPeriod // of the samples that follow
	tagUsage
	tagDetail
	tagEpoch
	tagMethod
	tagGap
	tagHeader
	tagSummary
	tagWords // a sample with its words, and no path

	// From here on a record has nothing in the time column, and begins with its length, so a reader can skip one that it does not know.
	firstSizedTag = 16
	tagRoot       = 16
	tagEvent      = 17
	tagWaits      = 18
	tagResident   = 19 // of the detail before it
)

// maxSteps bounds the table of steps. When it is full, a new generation of ids begins.
const maxSteps = 1 << 20

// Context is the initial state of the detector that ran during the recording, so that a replay can start from the
// same state.
type Context struct {
	Settings  json.RawMessage `json:"settings,omitempty"`
	Known     json.RawMessage `json:"known,omitempty"`     // the phases known at the start
	Announced bool            `json:"announced,omitempty"` // the trace holds the events

	// Segment says that the trace is one file of a history. To save room, it defines everything only once.
	Segment bool              `json:"segment,omitempty"`
	Present []json.RawMessage `json:"present,omitempty"` // the earlier events that were in force at the start
}

type header struct {
	Target    []byte         `json:"target"` // bytes, since a name need not be UTF-8
	PID       int            `json:"pid"`
	Container string         `json:"container,omitempty"`
	Pod       string         `json:"pod,omitempty"`
	Source    profile.Source `json:"source"`
	Transport string         `json:"transport"`
	Runtimes  []string       `json:"runtimes,omitempty"`
	Context
}

type gap struct {
	Lost   uint64 `json:"lost"`
	Reason string `json:"reason"`
}

type summary struct {
	Reason        string        `json:"reason"`
	Samples       uint64        `json:"samples"`
	BranchEntries uint64        `json:"branch_entries"`
	Overhead      float64       `json:"overhead"`
	Blacklist     []blacklisted `json:"blacklist,omitempty"`
}

type blacklisted struct {
	At     word.Word `json:"at"`
	Reason string    `json:"reason"`
}
