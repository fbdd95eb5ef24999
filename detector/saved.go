package detector

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

const (
	savedVersion = 1
	highestID    = 1 << 53 // that every reader of JSON holds exactly
)

// A savedLibrary is written with columns that are sparse, and read with maps.
type savedLibrary[Column any] struct {
	Version int                  `json:"version"`
	LastID  int                  `json:"last_id"`
	Builds  map[string]string    `json:"builds"`
	Phases  []savedPhase[Column] `json:"phases"`
}

type savedPhase[Column any] struct {
	ID       int          `json:"id"`
	Label    string       `json:"label"`
	Seen     int          `json:"seen"`
	Age      int          `json:"age"` // in visits of other phases
	Rebuilt  bool         `json:"rebuilt,omitempty"`
	Hot      []savedCount `json:"hot"`
	Variance variance     `json:"wobble"`
	Samples  float32      `json:"samples"`
	InKernel float32      `json:"in_kernel,omitempty"`
	Stacked  float32      `json:"stacked,omitempty"`
	Stacks   *savedStacks `json:"stacks,omitempty"`
	Features [7]Column    `json:"features"` // the signature's columns, less their zeros
}

// sparse is a column that is written as an object of the buckets that are not empty.
type sparse []float32

// MarshalJSON makes no map, since a daemon saves often and a full library has 327,680 buckets.
func (c sparse) MarshalJSON() ([]byte, error) {
	var text []byte
	for bucket, count := range c {
		if count > 0.01 {
			text = append(strconv.AppendInt(append(text, ',', '"'), int64(bucket), 10), '"', ':')
			text = strconv.AppendFloat(text, float64(count), 'f', -1, 32)
		}
	}
	return slices.Concat([]byte("{"), text[min(1, len(text)):], []byte("}")), nil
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
	snapshot := &Library{lastID: l.lastID + skip, visits: l.visits, builds: maps.Clone(l.builds)}
	for _, p := range l.phases {
		copied := *p
		copied.hot, copied.stacks.kept = maps.Clone(p.hot), slices.Clone(p.stacks.kept)
		for _, a := range running {
			if a != nil && a.visit != nil && a.visit.phase.resolve() == p {
				a.visit.addTo(&copied)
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
	saved := savedLibrary[sparse]{Version: savedVersion, LastID: l.lastID, Builds: l.builds}
	for _, p := range l.phases {
		s := savedPhase[sparse]{ID: p.id, Label: p.label, Seen: p.seen, Age: l.visits - p.lastSeen, Rebuilt: p.rebuilt, Variance: p.variance, Samples: p.signature.samples}
		s.InKernel, s.Stacked, s.Stacks = p.signature.inKernel, p.signature.stacks, p.saveStacks()
		for _, n := range slices.SortedFunc(maps.Keys(p.hot), name.compare) {
			s.Hot = append(s.Hot, savedCount{n.Function, n.Object, p.hot[n]})
		}
		for i, column := range p.signature.columns() {
			s.Features[i] = column
		}
		saved.Phases = append(saved.Phases, s)
	}
	return json.Marshal(saved)
}

// UnmarshalJSON restores saved phases. It changes nothing if it fails.
func (l *Library) UnmarshalJSON(text []byte) error {
	var saved savedLibrary[map[uint16]float32]
	if err := json.Unmarshal(text, &saved); err != nil {
		return err
	}
	if saved.Version != savedVersion {
		return fmt.Errorf("the phases were saved in version %d, and this reads version %d", saved.Version, savedVersion)
	}
	if saved.LastID < 0 || int64(saved.LastID) > highestID {
		return fmt.Errorf("the last id cannot be %d", saved.LastID)
	}
	restored := Library{lastID: saved.LastID, builds: saved.Builds}
	previous := 0
	for _, s := range saved.Phases {
		p, err := restorePhase(&s)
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

func restorePhase(s *savedPhase[map[uint16]float32]) (*phase, error) {
	const most = 1e9 // of any count
	p := &phase{id: s.ID, label: s.Label, seen: s.Seen, lastSeen: -s.Age, rebuilt: s.Rebuilt, variance: s.Variance, hot: counts{}}
	p.signature.samples, p.signature.inKernel, p.signature.stacks = s.Samples, s.InKernel, s.Stacked
	inRange := s.Seen > 0 && s.Samples >= 0 && s.Samples < most && slices.Min(append(s.Variance.Squares[:], s.Variance.Count[:]...)) >= 0
	inRange = inRange && min(s.InKernel, s.Stacked) > -1 && max(s.InKernel, s.Stacked) < most && p.restoreStacks(s.Stacks)
	for _, h := range s.Hot {
		p.hot[name{h.Function, h.Object}] = h.Samples
		inRange = inRange && h.Samples > 0 && h.Samples < most
	}
	for i, column := range p.signature.columns() {
		for bucket, count := range s.Features[i] {
			if inRange = inRange && int(bucket) < len(column) && count >= 0 && count < most; inRange {
				column[bucket] = count
			}
		}
	}
	if !inRange {
		return nil, fmt.Errorf("phase %d has figures that cannot be", s.ID)
	}
	return p, nil
}
