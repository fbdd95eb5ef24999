// Package event defines the events that phased sends, one JSON object a line.
package event

import (
	"encoding/json"
	"time"
)

// Version is the "v" of every event. Fields and kinds may be added without changing it.
const Version = 1

// Kind says what has happened.
type Kind string

// The kinds of event.
const (
	Attach     Kind = "attach"      // sampling has begun
	PhaseStart Kind = "phase_start" // a phase has been recognised
	PhaseEnd   Kind = "phase_end"   // it is over
	Idle       Kind = "idle"        // the target has stopped using the CPU
	Steady     Kind = "steady"      // its warm-up is over
	Gap        Kind = "gap"         // samples or events were lost
	Status     Kind = "status"      // the answer to a client that has asked
	Detach     Kind = "detach"      // sampling has ended
)

// An Event is one line of a stream. Each embedded group of fields belongs to one kind.
type Event struct {
	Common
	Attached
	Started
	Ended
	Detached
	Report
	Waits []Wait `json:"waits,omitempty"` // of a [PhaseStart] or an [Idle] event
}

// Common holds the fields that several kinds have.
type Common struct {
	V         int    `json:"v"`
	Seq       uint64 `json:"seq"` // counts from 1 within a stream
	Kind      Kind   `json:"event"`
	Time      Time   `json:"time"`
	Since     Time   `json:"since,omitzero"` // when the phase, the idleness, the steadiness or the gap began
	Target    string `json:"target,omitempty"`
	PID       int    `json:"pid,omitempty"`
	Container string `json:"container,omitempty"`
	Pod       string `json:"pod,omitempty"`
	Phase     int    `json:"phase,omitempty"` // the same each time the behaviour returns
	Label     string `json:"label,omitempty"` // the function that sets the phase apart
	Lost      uint64 `json:"lost,omitempty"`
	Reason    string `json:"reason,omitempty"`
	Replayed  bool   `json:"replayed,omitempty"` // it happened before this client connected
}

// Attached holds the fields of an [Attach] event.
type Attached struct {
	Source    string `json:"source"`
	Transport string `json:"transport"`
	Detector  string `json:"detector"`
	// Runtimes are those whose programs' own functions are named, such as "python 3.11".
	Runtimes []string `json:"runtimes,omitempty"`
}

// Started holds the fields of a [PhaseStart] event.
type Started struct {
	Previous   int        `json:"previous,omitempty"`
	Seen       int        `json:"seen"`           // visits so far, this one included
	Similarity float64    `json:"similarity"`     // to its earlier visits, from 0 to 1
	Path       []string   `json:"path,omitempty"` // through the label, outermost first
	Top        []Function `json:"top"`
	Threads    []Thread   `json:"threads,omitempty"`
	Next       *Next      `json:"next,omitempty"`
}

// A Function is one of those that a phase spends most time in.
type Function struct {
	Function string  `json:"function"`
	Object   string  `json:"object"`
	Share    float64 `json:"share"`
}

// A Thread is one of the busiest in a phase. Threads whose names differ only in a final number go
// together, with a * in its place.
type Thread struct {
	Name    string  `json:"name"`
	Process string  `json:"process"`
	Share   float64 `json:"share"`
}

// Next is the phase that is expected to follow.
type Next struct {
	Phase      int     `json:"phase"`
	InMS       int64   `json:"in_ms"`
	Confidence float64 `json:"confidence"`
}

// Ended holds the fields of a [PhaseEnd] event.
type Ended struct {
	DurationMS int64 `json:"duration_ms"`
	*Resources       // nil where they could not be measured
}

// Resources are what a target used during a visit. A figure that could not be measured is nil.
type Resources struct {
	Cores        float64  `json:"cores"`
	KernelShare  *float64 `json:"kernel_share,omitempty"`
	FaultsPerS   *float64 `json:"faults_per_s,omitempty"`
	SwitchesPerS *float64 `json:"switches_per_s,omitempty"`
	IPC          float64  `json:"ipc,omitempty"` // 0 without hardware counters
}

// Detached holds the fields of a [Detach] event.
type Detached struct {
	Samples       uint64  `json:"samples"`
	Words         uint64  `json:"words"`
	SiteWords     uint64  `json:"site_words"`     // the words with no direction
	BranchEntries uint64  `json:"branch_entries"` // hardware branch records read
	Overhead      float64 `json:"overhead"`       // the mean cost, in percent of a core
}

// StatusRequest is the line that a client of the socket sends to get a [Status] event.
const StatusRequest = "status\n"

// Report holds the fields of a [Status] event.
type Report struct {
	Targets []TargetStatus `json:"targets"`
	Error   string         `json:"error,omitempty"` // why the targets could not be listed
}

// The states of a target.
const (
	Waiting  = "waiting"  // no process of it is being sampled
	Starting = "starting" // no phase has been recognised yet
	InPhase  = "phase"
	Idling   = "idle"
)

// TargetStatus is the status of one instance, or of a target that has none.
type TargetStatus struct {
	Target    string  `json:"target"`
	State     string  `json:"state"`
	PID       int     `json:"pid,omitempty"`
	Container string  `json:"container,omitempty"`
	Pod       string  `json:"pod,omitempty"`
	Source    string  `json:"source,omitempty"`
	Phase     int     `json:"phase,omitempty"`
	Label     string  `json:"label,omitempty"`
	Since     Time    `json:"since,omitzero"`
	Steady    bool    `json:"steady"`
	Matches   bool    `json:"matches,omitempty"` // its phase runs the function that the request named
	Cores     float64 `json:"cores"`             // its recent CPU use
	Samples   uint64  `json:"samples"`
	Overhead  float64 `json:"overhead"`        // the recent cost, in percent of a core
	Error     string  `json:"error,omitempty"` // why it cannot start, or a process was not sampled
}

// MarshalJSON leaves out the fields of other kinds.
func (e Event) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Common
		*Attached
		*Started
		*Ended
		*Detached
		*Report
		Waits []Wait `json:"waits,omitempty"`
	}{
		e.Common,
		only(e.Kind == Attach, &e.Attached),
		only(e.Kind == PhaseStart, &e.Started),
		only(e.Kind == PhaseEnd, &e.Ended),
		only(e.Kind == Detach, &e.Detached),
		only(e.Kind == Status, &e.Report),
		e.Waits,
	})
}

func only[T any](wanted bool, fields *T) *T {
	if wanted {
		return fields
	}
	return nil
}

// Time is written in UTC, to the millisecond.
type Time struct{ time.Time }

// MarshalJSON always gives three decimals, so that times sort as text.
func (t Time) MarshalJSON() ([]byte, error) {
	return t.UTC().AppendFormat(nil, `"2006-01-02T15:04:05.000Z"`), nil
}
