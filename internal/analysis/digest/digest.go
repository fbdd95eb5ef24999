package digest

import (
	"cmp"
	"slices"
	"time"

	"phased/word"
	"phased/word/profile"
)

// A Digest is a sink that sums up a profile by the phases of its timeline.
type Digest struct {
	profile.Discard
	Places
	Timeline  *Timeline
	Tallies   map[int]*Tally // by phase; key 0 holds the samples between phases
	Blacklist []Blacklisted

	start  time.Duration
	cursor *Cursor
	moves  bool
}

// Blacklisted is a site from which look-ahead gave up.
type Blacklisted struct {
	At     Place
	Reason string
}

// A Tally is what was seen in some samples.
type Tally struct {
	Samples map[Place]Weight
	Moves   map[Move]int64
}

// Weight is how many samples fell somewhere, and the CPU time that they stand for.
type Weight struct {
	Count int64
	Time  time.Duration
}

// A Move is a transfer of control, with the source of the transfer that followed it.
type Move struct {
	From, To Place
	Next     Place // the source of the following transfer, or Nowhere
	Kind     word.Kind
	Taken    bool
	zero     [6]byte //nolint:unused // with no padding, a map hashes a Move as plain memory
}

// Nowhere stands for a place that is not known.
const Nowhere = ^Place(0)

// nominalPeriod is the period assumed for samples that have none.
const nominalPeriod = time.Millisecond

// New returns a digest. It counts moves only if asked, since counting them is most of the work.
func New(timeline *Timeline, moves bool) *Digest {
	return &Digest{Timeline: timeline, Tallies: map[int]*Tally{}, cursor: timeline.Cursor(), moves: moves}
}

func newTally() *Tally { return &Tally{map[Place]Weight{}, map[Move]int64{}} }

// Begin takes the header.
func (d *Digest) Begin(h profile.Header) {
	d.start = h.Time
	d.Reset(h.Methods)
}

// Sample counts a sample.
func (d *Digest) Sample(s *profile.Sample) {
	if s.Kernel {
		return
	}
	t := d.Tally(d.cursor.PhaseAt(s.Time - d.start))
	at := d.Of(s.At)
	t.Samples[at] = t.Samples[at].plus(Weight{1, cmp.Or(s.Period, nominalPeriod)})
	if !d.moves || !s.Directed {
		return
	}
	next := Nowhere
	for _, step := range slices.Backward(s.Path) {
		from := d.Of(step.From)
		t.Moves[Move{From: from, To: d.Of(step.To), Next: next, Kind: step.Kind, Taken: step.From.Taken()}]++
		next = from
	}
	if len(s.Path) == 0 { // the profile has words but no paths
		for _, w := range s.Words {
			t.Moves[Move{From: d.Of(w), To: Nowhere, Next: Nowhere, Kind: word.Conditional, Taken: w.Taken()}]++
		}
	}
}

// End takes the summary.
func (d *Digest) End(s profile.Summary) {
	listed := map[Blacklisted]bool{}
	for _, site := range s.Blacklist {
		if b := (Blacklisted{d.Of(site.At), site.Reason}); !listed[b] {
			d.Blacklist, listed[b] = append(d.Blacklist, b), true
		}
	}
}

func (w Weight) plus(other Weight) Weight { return Weight{w.Count + other.Count, w.Time + other.Time} }

// Tally returns a phase's tally.
func (d *Digest) Tally(phase int) *Tally {
	t := d.Tallies[phase]
	if t == nil {
		t = newTally()
		d.Tallies[phase] = t
	}
	return t
}

// Sum returns the sum of some phases' tallies.
func (d *Digest) Sum(phases []int) *Tally {
	whole := newTally()
	for _, phase := range phases {
		t := d.Tally(phase)
		for place, weight := range t.Samples {
			whole.Samples[place] = whole.Samples[place].plus(weight)
		}
		for move, count := range t.Moves {
			whole.Moves[move] += count
		}
	}
	return whole
}
