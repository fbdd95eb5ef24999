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
	longestMatch  = 8   // how many visits back the predictor looks
	worthTelling  = 0.6 // a lesser confidence is no pattern

	recordMemory = 0.97 // the predictor's record fades, so that it can take up a new pattern
	// The prior chance that a program follows a pattern. It is low, since a short random schedule often seems to.
	patternPrior = 0.07
)

// history predicts that the next phase is what followed the most similar runs of visits before. Its confidence
// comes from how often that has proved right.
type history struct {
	stays    []stay        // the last is the present one
	guess    int           // at the next phase; 0 for none
	expected time.Duration // when the next change is due, if the timing has been regular

	right, wrong float64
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
	if h.right, h.wrong = recordMemory*h.right, recordMemory*h.wrong; h.guess == phase {
		h.right++
	} else if h.guess != 0 && (h.has(phase) || len(h.stays) > longestMatch) { // at first, nobody can know the phases
		h.wrong++
	}
	h.stays = append(h.stays[max(0, len(h.stays)-historyLength):], stay{phase: phase, since: since})
	matched := h.matches()
	votes := map[int]float64{}
	h.guess = 0
	for i, n := range matched {
		if next := h.stays[i+1].phase; n > 0 {
			if votes[next] += math.Pow(3, float64(n)) * math.Pow(recordMemory, float64(len(matched)-i)); votes[next] >= votes[h.guess] {
				h.guess = next
			}
		}
	}
	confidence := h.confidence()
	if h.guess == 0 || confidence < worthTelling {
		return nil
	}
	lengths := h.lengthsBefore(h.guess, matched)
	typical := lengths[len(lengths)/2]
	if len(lengths) > 1 && lengths[len(lengths)-1]-lengths[0] < typical/5 {
		h.expected = since + typical
	}
	return &Prediction{Phase: h.guess, In: max(0, since+typical-now), Confidence: confidence}
}

func (h *history) has(phase int) bool {
	return slices.ContainsFunc(h.stays, func(s stay) bool { return s.phase == phase })
}

// confidence returns the mean of the rates at which guesses may be right, each weighed by how well it explains the
// record. Without a pattern, the rate is that of a guess among the other phases.
func (h *history) confidence() float64 {
	phases := map[int]bool{}
	for _, s := range h.stays {
		phases[s.phase] = true
	}
	const rates = 10
	chance := 1 / float64(max(2, len(phases)-1))
	var sum, weights float64
	for i := range rates + 1 {
		rate, prior := chance+(0.99-chance)*math.Sqrt(float64(i)/rates), patternPrior/rates
		if i == 0 {
			prior = 1 - patternPrior
		}
		weight := prior * math.Pow(rate, h.right) * math.Pow(1-rate, h.wrong)
		sum, weights = sum+weight*rate, weights+weight
	}
	return sum / weights
}

// matches returns, for each earlier visit, how many visits up to it equal those up to the present one.
func (h *history) matches() []int {
	last := len(h.stays) - 1
	matched := make([]int, last)
	for i := range matched {
		n := 0
		for n <= min(i, longestMatch) && h.stays[i-n].phase == h.stays[last-n].phase {
			n++
		}
		matched[i] = n
	}
	return matched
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
