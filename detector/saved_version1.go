package detector

import (
	"maps"
	"slices"
)

// version1 is what the first release saved in place of a model. It had no stacks, which such a phase learns at
// its next visit.
type version1 struct {
	Rebuilt bool `json:"rebuilt,omitempty"`
	// These count, by bucket: functions, something that is no longer used, lines, branches reached and branches taken.
	Features *[5]map[uint16]float32 `json:"features,omitempty"`
}

// migrate turns a phase of version 1 into one of today. Its label stays, since it has no revisions left.
func (s *savedPhase) migrate() {
	if s.Features == nil {
		return
	}
	inFunction, inLine, reached, taken := s.Features[0], s.Features[2], s.Features[3], s.Features[4]
	add := func(bucket uint16, count float32) {
		s.Buckets, s.Counts = append(s.Buckets, bucket), append(s.Counts, count)
	}
	each := func(counts map[uint16]float32) []uint16 { return slices.Sorted(maps.Keys(counts)) }
	for _, bucket := range each(inFunction) {
		add(functionBuckets+bucket%smallRange, inFunction[bucket])
		add(functionTotal, inFunction[bucket])
	}
	if s.Rebuilt {
		return
	}
	for _, bucket := range each(inLine) {
		add(lineBuckets+bucket%smallRange, inLine[bucket])
		add(lineTotal, inLine[bucket])
	}
	for _, bucket := range each(reached) {
		add(branchBuckets+bucket%smallRange, reached[bucket])
		add(takenBuckets+bucket%smallRange, taken[bucket])
		add(untakenBuckets+bucket%smallRange, max(0, reached[bucket]-taken[bucket]))
	}
}
