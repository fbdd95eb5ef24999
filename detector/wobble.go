package detector

import (
	"math"
	"time"
)

// leastEffect is the smallest difference that makes a phase, however long it lasts.
const leastEffect = 0.035

// Behaviour that has lasted one shortest phase must differ by this much more, and by less as it goes on.
const (
	toNew   = 0.3
	toKnown = 0.12

	established = 12 // the length past which it needs no less
)

// brevityFor scales those margins. They are there for collections, compilations and the scheduler,
// which count for less in a longer time.
func brevityFor(minPhase time.Duration) float64 {
	return min(1, max(0.3, math.Sqrt(float64(DefaultMinPhase)/float64(minPhase))))
}

// excesses are how much a window at each scale differed from its visit, beyond chance.
type excesses [scales]float32

const untried = -1

// wobble is a phase's own variability: the mean square of the excesses that proved to be no change.
type wobble struct {
	Squares [scales]float32 `json:"squares"`
	Count   [scales]float32 `json:"count"`
}

func (w *wobble) learn(seen excesses) {
	const memory = 200 // windows
	for scale, excess := range seen {
		if excess != untried {
			w.Count[scale] = min(w.Count[scale]+1, memory)
			w.Squares[scale] += (excess*excess - w.Squares[scale]) / w.Count[scale]
		}
	}
}

// margin returns the effect that the phase's own windows seldom pass, at the scale nearest a length.
func (w *wobble) margin(length float64) float64 {
	scale := min(max(int(math.Log2(length)+1.5), 0), scales-1)
	return 2 * math.Sqrt(float64(w.Squares[scale]))
}

// threshold returns the effect that behaviour of the given length, in shortest phases, must have to
// be another phase.
func (w *wobble) threshold(length, brevity float64) float64 {
	return leastEffect + brevity/min(length, established) + w.margin(length)
}
