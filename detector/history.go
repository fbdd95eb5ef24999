package detector

import (
	"math"
	"slices"
	"time"
)

// A Prediction is the phase that is expected next.
type Prediction struct {
	Phase      int
	In         time.Duration // counted from the Time of the Change that holds the prediction
	Confidence float64       // the chance that Phase is right
}

const (
	historyLength = 256
	longestOrder  = 8   // how many visits back a forecaster may look
	worthTelling  = 0.6 // a lesser confidence is no pattern
	// A forecaster's record fades, so that one that suits a new pattern soon takes over.
	recordMemory = 0.95
)

// A forecaster expects what followed the same few visits before. A strict one takes a single
// occurrence for a rule, and a lax one needs many.
type forecaster struct {
	record float64         // the log of the chance that it gave to what came
	odds   map[int]float64 // for the next phase; under 0, for each that it has not named
}

var pseudocounts = [...]float64{0.03, 0.7, 8} // from the strict to the lax, in occurrences

// history predicts the next phase from the visits so far. It weighs its forecasters by how well
// each has done, which is what calibrates the confidence: on a random sequence the lax ones win, and
// they promise little.
type history struct {
	stays       []stay // the last is the present one
	forecasters [longestOrder + 1][len(pseudocounts)]forecaster
	expected    time.Duration // when the next change is due, if the timing has been regular
}

type stay struct {
	phase         int
	since, length time.Duration
}

func (h *history) leave(at time.Duration) {
	present := &h.stays[len(h.stays)-1]
	present.length, h.expected = at-present.since, 0
}

// enter notes a visit, and predicts the one after it.
func (h *history) enter(phase int, since, now time.Duration) *Prediction {
	h.judge(phase)
	h.stays = append(h.stays[max(0, len(h.stays)-historyLength):], stay{phase: phase, since: since})
	matched := h.matches()
	next, confidence := h.forecast(matched)
	if confidence < worthTelling {
		return nil
	}
	lengths := h.lengthsBefore(next, matched)
	typical := lengths[len(lengths)/2]
	if len(lengths) > 1 && lengths[len(lengths)-1]-lengths[0] < typical/5 {
		h.expected = since + typical
	}
	return &Prediction{Phase: next, In: max(0, since+typical-now), Confidence: confidence}
}

// judge scores each forecaster on the phase that came.
func (h *history) judge(phase int) {
	if !slices.ContainsFunc(h.stays, func(s stay) bool { return s.phase == phase }) && len(h.stays) < longestOrder {
		return // while the phases are first being met, nobody can know
	}
	for order := range h.forecasters {
		for i := range h.forecasters[order] {
			f := &h.forecasters[order][i]
			if f.odds != nil {
				f.record = recordMemory*f.record + math.Log(f.odds[phase]+f.odds[0])
			}
		}
	}
}

// matches returns, for each earlier visit, how many visits up to it equal those up to the present one.
func (h *history) matches() []int {
	last := len(h.stays) - 1
	matched := make([]int, last)
	for i := range matched {
		n := 0
		for n <= min(i, longestOrder) && h.stays[i-n].phase == h.stays[last-n].phase {
			n++
		}
		matched[i] = n
	}
	return matched
}

func (h *history) forecast(matched []int) (next int, confidence float64) {
	phases := map[int]bool{}
	for _, s := range h.stays {
		phases[s.phase] = true
	}
	choices := float64(max(2, len(phases)-1))
	combined, weights := map[int]float64{}, 0.0
	counts, total := map[int]float64{}, 0.0
	for order := range h.forecasters {
		// Where its context has not occurred before, a forecaster falls back on the shorter one.
		if slices.ContainsFunc(matched, func(n int) bool { return n > order }) {
			counts, total = map[int]float64{}, 0
			for i, n := range matched {
				if n > order {
					weight := math.Pow(0.99, float64(len(matched)-i))
					counts[h.stays[i+1].phase] += weight
					total += weight
				}
			}
		}
		for i, pseudocount := range pseudocounts {
			f := &h.forecasters[order][i]
			f.odds = map[int]float64{0: pseudocount / choices / (total + pseudocount)}
			weight := math.Exp(f.record) / float64((order+1)*(order+1))
			weights += weight
			for phase, count := range counts {
				f.odds[phase] = count / (total + pseudocount)
				combined[phase] += weight * (f.odds[phase] + f.odds[0])
			}
		}
	}
	for phase, weight := range combined {
		if chance := weight / weights; chance > confidence || chance == confidence && phase < next {
			next, confidence = phase, chance
		}
	}
	return next, confidence
}

// lengthsBefore returns how long the latest visits most like the present one lasted before next came,
// shortest first.
func (h *history) lengthsBefore(next int, matched []int) []time.Duration {
	const most = 5
	var lengths []time.Duration
	best := 1
	for i, n := range matched {
		if h.stays[i+1].phase != next || n < best {
			continue
		}
		if n > best {
			lengths, best = lengths[:0], n
		}
		lengths = append(lengths, h.stays[i].length)
	}
	lengths = lengths[max(0, len(lengths)-most):]
	slices.Sort(lengths)
	return lengths
}

func (h *history) rename(retired, survivor int) {
	for i := range h.stays {
		if h.stays[i].phase == retired {
			h.stays[i].phase = survivor
		}
	}
}

func (h *history) expectsChange(now, within time.Duration) bool {
	return h.expected != 0 && (now-h.expected).Abs() < within
}

// changedSince reports whether one phase has given way to another since the given time.
func (h *history) changedSince(then time.Duration) bool {
	return len(h.stays) > 1 && h.stays[len(h.stays)-1].since > then
}
