package addrspace

import (
	"slices"
	"sort"
)

// maxRegions bounds the list of regions, which would otherwise grow for ever because perf does not report munmap.
const maxRegions = 8192

// Map records a mapping, which replaces whatever it overlaps. It reports whether non-volatile code was replaced or
// became writable, in which case anything derived from that code is stale.
func (s *Space) Map(m Mapping) (replaced bool) {
	if m.Start >= m.End {
		return false
	}
	r := newRegion(m)
	s.announced++
	r.announced = s.announced
	s.invalidateComparisons(r.Start, r.End)
	if known := s.regionAt(r.Start); known != nil && r.End <= known.End && known.joins(&r) {
		known.announced, known.missing = r.announced, false
		known.rewritable = r.rewritable || known.rewritable && r.End-r.Start < known.End-known.Start
		return false
	}
	at, replaced := s.vacate(r.Start, r.End, &r)
	s.regions = slices.Insert(s.regions, at, r)
	s.joinWithPrevious(at + 1)
	s.joinWithPrevious(at)
	if r.backing != anonymous {
		s.words.clear()
	}
	s.trimRegions()
	return replaced
}

// Unmap records that there is no longer code in a range. Its result is that of [Space.Map].
func (s *Space) Unmap(start, end uint64) (replaced bool) {
	if start >= end {
		return false
	}
	_, replaced = s.vacate(start, end, nil)
	s.trimRegions()
	return replaced
}

// vacate removes the regions in a range to make room for successor, which may be nil. It returns the index of the
// gap.
func (s *Space) vacate(start, end uint64, successor *region) (at int, replaced bool) {
	first := s.firstEndingAfter(start)
	last, hadFile := first, false
	for ; last < len(s.regions) && s.regions[last].Start < end; last++ {
		old := &s.regions[last]
		survives := successor != nil && !successor.Writable && old.sameCode(successor)
		replaced = replaced || !old.volatile() && !survives
		if old.backing == diskFile && (successor == nil || !old.sameCode(successor)) {
			s.moved.addOriginal(old.within(max(start, old.Start), min(end, old.End)), nil)
		}
		hadFile = hadFile || old.backing != anonymous
	}
	if first == last {
		return first, false
	}
	s.altered = s.altered || replaced
	at = first
	remains := make([]region, 0, 2)
	if r := &s.regions[first]; r.Start < start {
		remains = append(remains, r.within(r.Start, start))
		at++
	}
	if r := &s.regions[last-1]; r.End > end {
		remains = append(remains, r.within(end, r.End))
	}
	s.regions = slices.Replace(s.regions, first, last, remains...)
	if hadFile {
		s.words.clear()
		s.releaseUnused(nil)
	}
	return at, replaced
}

func (s *Space) joinWithPrevious(i int) {
	if i == 0 || i >= len(s.regions) {
		return
	}
	if previous, r := &s.regions[i-1], &s.regions[i]; previous.End == r.Start && previous.joins(r) {
		previous.End, previous.announced, previous.missing = r.End, s.announced, false
		previous.rewritable = previous.rewritable || r.rewritable
		s.regions = slices.Delete(s.regions, i, i+1)
	}
}

// trimRegions drops a quarter of the regions if there are too many. Volatile regions go before the others, and
// older ones before newer.
func (s *Space) trimRegions() {
	if len(s.regions) <= maxRegions {
		return
	}
	priority := func(r *region) uint64 {
		if r.volatile() {
			return r.announced
		}
		return r.announced + s.announced
	}
	order := make([]*region, len(s.regions))
	for i := range order {
		order[i] = &s.regions[i]
	}
	sort.Slice(order, func(i, j int) bool { return priority(order[i]) < priority(order[j]) })
	for _, r := range order[:len(order)/4] {
		r.End = r.Start
	}
	s.regions = slices.DeleteFunc(s.regions, func(r region) bool { return r.End == r.Start })
	s.releaseUnused(nil)
	s.words.clear()
}

// regionAt returns the region that holds the address, or nil. It is valid until the list changes.
func (s *Space) regionAt(address uint64) *region {
	if i := s.firstEndingAfter(address); i < len(s.regions) && s.regions[i].Start <= address {
		return &s.regions[i]
	}
	return nil
}

func (s *Space) firstEndingAfter(address uint64) int {
	return sort.Search(len(s.regions), func(i int) bool { return s.regions[i].End > address })
}
