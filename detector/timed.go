package detector

import (
	"time"

	"phased/word"
)

// TimedPaper runs the paper's detector on samples, and describes its phases as [Auto] does. It has
// no recurrence: each phase has a new id.
type TimedPaper struct {
	paper   *Paper
	config  PaperConfig
	methods *word.Table
	chunks  [2]timedChunk // S1 and S2
	filled  int
	phases  int
}

type timedChunk struct {
	since   time.Duration
	methods map[uint16]float64
}

// NewTimedPaper returns a detector for words whose methods are in the table. With no table, methods
// are named after their numbers.
func NewTimedPaper(config PaperConfig, methods *word.Table) (*TimedPaper, error) {
	paper, err := NewPaper(config)
	if err != nil {
		return nil, err
	}
	if methods == nil {
		methods = new(word.Table)
	}
	return &TimedPaper{
		paper: paper, config: config, methods: methods,
		chunks: [2]timedChunk{{methods: map[uint16]float64{}}, {methods: map[uint16]float64{}}},
	}, nil
}

// Write takes the words of a sample, and calls changed when a phase begins. When a phase ends, it
// calls changed with a Phase of 0 and the time of the end in Since. The function may be nil.
func (t *TimedPaper) Write(now time.Duration, words []word.Word, changed func(*Change)) {
	for len(words) > 0 {
		part := words[:min(len(words), t.config.ChunkSize-t.filled)]
		words = words[len(part):]
		if t.filled == 0 {
			t.chunks[0], t.chunks[1] = t.chunks[1], t.chunks[0]
			t.chunks[1].since = now
			clear(t.chunks[1].methods)
		}
		t.filled = (t.filled + len(part)) % t.config.ChunkSize
		// A few words of each part are enough to tell the hot functions.
		const stride = 61
		for i := 0; i < len(part); i += stride {
			t.chunks[1].methods[part[i].Method()] += float64(min(stride, len(part)-i))
		}
		t.paper.Write(part, func(d Decision) {
			if d.Changed && changed != nil {
				changed(t.describe(now, d))
			}
		})
	}
}

func (t *TimedPaper) describe(now time.Duration, d Decision) *Change {
	if !d.InPhase {
		return &Change{Time: now, Since: t.chunks[1].since}
	}
	hot := counts{}
	for _, chunk := range t.chunks {
		for number, count := range chunk.methods {
			m := t.methods.Named(number)
			hot[name{m.Function, m.Object}] += count
		}
	}
	t.phases++
	return &Change{
		Time: now, Since: t.chunks[0].since, Phase: t.phases, Label: new(Library).labelByFunctions(nil, hot), Seen: 1,
		Similarity: d.Similarity, Top: hot.top(),
	}
}

// Pause restarts the detector, outside any phase, because the program has gone idle.
func (t *TimedPaper) Pause() {
	t.paper, _ = NewPaper(t.config) // the configuration has been checked
	t.filled = 0
}

// Confirmed returns the time up to which the present phase is known to hold.
func (t *TimedPaper) Confirmed() time.Duration { return t.chunks[1].since }
