package detector

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

const (
	savedVersion = 2
	highestID    = 1 << 53 // that every reader of JSON holds exactly
)

type savedLibrary struct {
	Version int               `json:"version"`
	LastID  int               `json:"last_id"`
	Builds  map[string]string `json:"builds"`
	Phases  []savedPhase      `json:"phases"`
}

type savedPhase struct {
	ID        int             `json:"id"`
	Label     string          `json:"label"`
	Revisions int             `json:"revisions"` // of the label, that are left
	Seen      int             `json:"seen"`
	Age       int             `json:"age"` // in visits of other phases
	Hot       []savedCount    `json:"hot"`
	Described int             `json:"described"`
	Stacks    [2]*savedStacks `json:"stacks"` // running and waiting
	Samples   float64         `json:"samples"`
	Buckets   []uint16        `json:"buckets"`
	Counts    []float32       `json:"counts"` // of those buckets

	version1
}

type savedCount struct {
	Function string  `json:"function"`
	Object   string  `json:"object"`
	Samples  float64 `json:"samples"`
}

// Snapshot returns a copy of the library that includes the present visits of the running detectors.
// The copy treats the next skip ids as used. The detectors may announce those ids after the copy is
// saved, and a restart from the copy must not give them to other phases.
func (l *Library) Snapshot(skip int, running ...*Auto) *Library {
	snapshot := &Library{lastID: l.lastID + skip, index: index{slices.Clone(l.index.numbers), slices.Clone(l.index.buckets)}, visits: l.visits, builds: maps.Clone(l.builds)}
	for _, p := range l.phases {
		copied := *p
		copied.model, copied.description = slices.Clone(p.model), p.with(nil)
		for _, a := range running {
			if a != nil && a.phase.resolve() == p {
				copied.take(a.recent)
			}
		}
		snapshot.phases = append(snapshot.phases, &copied)
	}
	return snapshot
}

// LastID returns the highest id that has been given out.
func (l *Library) LastID() int { return l.lastID }

// ControlIDs is for a caller that keeps its own record of ids. The ids up to used count as given out.
// The function next chooses the id of each new phase, and must return one that is higher than last.
func (l *Library) ControlIDs(used int, next func(last int) int) {
	l.lastID, l.nextID = max(l.lastID, used), next
}

// MarshalJSON saves the phases.
func (l *Library) MarshalJSON() ([]byte, error) {
	saved := savedLibrary{Version: savedVersion, LastID: l.lastID, Builds: l.builds}
	for _, p := range l.phases {
		s := savedPhase{ID: p.id, Label: p.label, Revisions: p.revisions, Seen: p.seen, Age: l.visits - p.lastSeen, Described: p.described, Samples: p.samples}
		s.Stacks = [2]*savedStacks{p.stacks[calls].save(), p.stacks[waits].save()}
		for _, n := range slices.SortedFunc(maps.Keys(p.hot), name.compare) {
			s.Hot = append(s.Hot, savedCount{n.Function, n.Object, p.hot[n]})
		}
		for i, count := range p.model {
			if count > 0.1 {
				s.Buckets, s.Counts = append(s.Buckets, l.index.buckets[i]), append(s.Counts, count)
			}
		}
		saved.Phases = append(saved.Phases, s)
	}
	return json.Marshal(saved)
}

// UnmarshalJSON restores saved phases. It changes nothing if it fails.
func (l *Library) UnmarshalJSON(text []byte) error {
	var saved savedLibrary
	if err := json.Unmarshal(text, &saved); err != nil {
		return err
	}
	if saved.Version < 1 || saved.Version > savedVersion {
		return fmt.Errorf("the phases were saved in version %d, and this reads up to version %d", saved.Version, savedVersion)
	}
	if saved.LastID < 0 || int64(saved.LastID) > highestID {
		return fmt.Errorf("the last id cannot be %d", saved.LastID)
	}
	restored := Library{lastID: saved.LastID, builds: saved.Builds}
	previous := 0
	for _, s := range saved.Phases {
		if saved.Version == 1 {
			s.migrate()
		}
		p, err := restored.restore(&s)
		if err != nil {
			return err
		}
		if p.id <= previous || p.id > saved.LastID || len(restored.phases) == maxPhases {
			return errors.New("the ids of the phases are out of order")
		}
		restored.phases, previous = append(restored.phases, p), p.id
	}
	*l = restored
	return nil
}

func (l *Library) restore(s *savedPhase) (*phase, error) {
	const most = 1e9 // of any count
	p := &phase{id: s.ID, seen: s.Seen, lastSeen: -s.Age, samples: s.Samples}
	p.description = description{label: s.Label, revisions: s.Revisions, described: s.Described, hot: counts{}}
	inRange := s.Seen > 0 && s.Samples >= 0 && s.Samples < most && s.Described >= 0 && len(s.Buckets) == len(s.Counts) &&
		p.stacks[calls].restore(s.Stacks[calls]) && p.stacks[waits].restore(s.Stacks[waits])
	for _, h := range s.Hot {
		p.hot[name{h.Function, h.Object}] = h.Samples
		inRange = inRange && h.Samples > 0 && h.Samples < most
	}
	for i, bucket := range s.Buckets {
		if inRange = inRange && bucket < buckets && s.Counts[i] >= 0 && s.Counts[i] < most; inRange {
			p.model.count(l.index.of(bucket), s.Counts[i])
		}
	}
	if !inRange {
		return nil, fmt.Errorf("phase %d has figures that cannot be", s.ID)
	}
	return p, nil
}
