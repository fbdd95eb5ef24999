package digest

import (
	"cmp"
	"errors"
	"iter"
	"maps"
	"slices"
	"time"

	"phased/word"
	"phased/word/profile"
)

// A Digest is a sink that sums up a profile by the phases of its timeline.
type Digest struct {
	profile.Discard
	Places
	Stacks
	Timeline  *Timeline
	Tallies   map[int]*Tally // by phase; key 0 holds the samples between phases
	Blacklist []Blacklisted
	// ShowsWaits reports whether the tallies' Stacks are those of waiting threads.
	ShowsWaits bool
	Counted    StackCounter // optional

	start  time.Duration
	cursor *Cursor
	phase  int    // of the latest sample
	latest *Tally // that phase's
	detail Detail
	looked time.Duration // the time of the latest look

	hasUsage bool
	used     time.Duration // the CPU time at the latest reading
	unbilled []*Tally      // those with samples since then
}

// A StackCounter is shown each running or waiting stack that a digest counts.
type StackCounter func(at time.Duration, stack Stack, w Weight)

// Detail says what a digest counts besides the samples at each place. Counting it is most of the work.
type Detail uint8

// The details, which may be combined.
const (
	WithMoves Detail = 1 << iota
	WithStacks
	WithInstructions // stacks are told apart by the sampled instruction too
	WithWaits
)

// Blacklisted is a site from which look-ahead gave up.
type Blacklisted struct {
	At     Place
	Reason string
}

// A Tally is what was seen in some samples.
type Tally struct {
	Samples map[Place]Weight // in user space
	Kernel  Weight           // the other samples
	Moves   Moves
	Stacks  map[Stack]Weight // of the kernel's samples too
	Waits   map[Stack]Weight // the threads found there by all looks, and the time that they waited
	Looks   Weight           // how many there were, and the time that they stand for
	// CPU is the time that the readings of usage give. The samples' periods only come near it: some samples are
	// lost, and those taken just as the rate changes have the wrong period.
	CPU time.Duration

	unbilled time.Duration // the periods of the samples since the latest reading
}

// Weight is how many samples fell somewhere, and the CPU time that they stand for.
type Weight struct {
	Count int64
	Time  time.Duration
}

// Nowhere stands for a place that is not known.
const Nowhere = ^Place(0)

// nominalPeriod is the period assumed for samples that have none.
const nominalPeriod = time.Millisecond

// New returns an empty digest, which sums up samples by the timeline's phases and keeps the given detail.
func New(timeline *Timeline, detail Detail) *Digest {
	return &Digest{Timeline: timeline, Tallies: map[int]*Tally{}, cursor: timeline.Cursor(), detail: detail}
}

func newTally() *Tally {
	return &Tally{Samples: map[Place]Weight{}, Stacks: map[Stack]Weight{}, Waits: map[Stack]Weight{}}
}

// Begin takes the header. The processes of a perf.data file share their methods, so one digest can take them all.
func (d *Digest) Begin(h profile.Header) {
	if d.start, d.looked = h.Time, h.Time; d.Places.methods != h.Methods {
		d.Reset(h.Methods)
		d.Stacks = newStacks(h.Methods)
	}
}

// Sample counts a sample.
func (d *Digest) Sample(s *profile.Sample) {
	if phase := d.cursor.PhaseAt(s.Time - d.start); d.latest == nil || phase != d.phase {
		d.phase, d.latest = phase, d.Tally(phase)
	}
	t, weight := d.latest, Weight{1, cmp.Or(s.Period, nominalPeriod)}
	if t.unbilled == 0 {
		d.unbilled = append(d.unbilled, t)
	}
	t.CPU, t.unbilled = t.CPU+weight.Time, t.unbilled+weight.Time
	at := Nowhere
	if s.Kernel {
		t.Kernel = t.Kernel.plus(weight)
	} else {
		at = d.Running(s)
		t.Samples[at] = t.Samples[at].plus(weight)
	}
	if d.detail&WithStacks != 0 && (!s.Kernel || len(s.Frames) > 0) {
		stack := d.stackOf(s)
		if d.detail&WithInstructions != 0 {
			stack.At = at
		}
		d.count(t.Stacks, s.Time, stack, weight)
	}
	if d.detail&WithMoves != 0 && s.Directed {
		d.countMoves(t, s)
	}
}

// Usage shares out the CPU time since the previous reading among the samples since then, in place of their periods.
func (d *Digest) Usage(u profile.Usage) {
	var periods time.Duration
	for _, t := range d.unbilled {
		periods += t.unbilled
	}
	used := max(0, u.CPU-d.used)
	if !d.hasUsage { // the first reading of a cut may count all that went before
		used, d.hasUsage = periods, true
	}
	for _, t := range d.unbilled {
		t.CPU += time.Duration(float64(used)*float64(t.unbilled)/float64(periods)) - t.unbilled
		t.unbilled = 0
	}
	if periods == 0 && used > 0 {
		d.Tally(d.cursor.PhaseAt(u.Time - d.start)).CPU += used
	}
	d.used, d.unbilled = u.CPU, d.unbilled[:0]
}

// Waits counts a look, which stands for the time since the previous one.
func (d *Digest) Waits(look *profile.Waits) {
	if d.detail&WithWaits == 0 {
		return
	}
	t, period := d.Tally(d.cursor.PhaseAt(look.Time-d.start)), look.Time-d.looked
	d.looked, t.Looks = look.Time, t.Looks.plus(Weight{1, period})
	for _, w := range look.Waiting {
		d.HasStacks = d.HasStacks || w.StackEnd != profile.NoStack
		chain, end := d.chainOf(w.Frames, w.StackEnd)
		stack := Stack{Chain: chain, At: Nowhere, Setting: d.setting(Setting{end, w.Thread, w.Kind})}
		d.count(t.Waits, look.Time, stack, Weight{int64(w.Threads), time.Duration(w.Threads) * period})
	}
}

func (d *Digest) count(stacks map[Stack]Weight, at time.Duration, stack Stack, w Weight) {
	if stacks[stack] = stacks[stack].plus(w); d.Counted != nil {
		d.Counted(at, stack, w)
	}
}

// ShowWaits puts the stacks of waiting threads in place of the samples'. Waits with no stack are left out.
func (d *Digest) ShowWaits() error {
	d.ShowsWaits = true
	var looks int64
	for _, t := range d.Tallies {
		t.Stacks = maps.Clone(t.Waits)
		maps.DeleteFunc(t.Stacks, func(s Stack, _ Weight) bool { return d.chains[s.Chain] == "" })
		looks += t.Looks.Count
	}
	if looks == 0 {
		return errors.New("the profile has no waits: record the program with this version of phased record")
	}
	return nil
}

func (d *Digest) countMoves(t *Tally, s *profile.Sample) {
	next := Nowhere
	for _, step := range slices.Backward(s.Path) {
		from := d.Of(step.From)
		t.Moves.add(from, d.Of(step.To), next, step.Kind, step.From.Taken())
		next = from
	}
	if len(s.Path) == 0 { // the profile has words but no paths
		for _, w := range s.Words {
			t.Moves.add(d.Of(w), Nowhere, Nowhere, word.Conditional, w.Taken())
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

// MovesOf yields the moves of some phases. One that several of them have comes once for each.
func (d *Digest) MovesOf(phases ...int) iter.Seq[*Move] {
	return func(yield func(*Move) bool) {
		for _, phase := range phases {
			for move := range d.Tally(phase).Moves.All() {
				if !yield(move) {
					return
				}
			}
		}
	}
}
