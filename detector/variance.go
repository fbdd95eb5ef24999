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

// marginScaleFor scales those margins. They are there for collections, compilations and the scheduler,
// which count for less in a longer time.
func marginScaleFor(minPhase time.Duration) float64 {
	return min(1, max(0.3, math.Sqrt(float64(DefaultMinPhase)/float64(minPhase))))
}

// excesses are how much a window at each scale differed from its visit, beyond chance.
type excesses [scales]float32

const untried = -1

// variance is a phase's own variability: the mean square of the excesses that proved to be no change.
type variance struct {
	Squares [scales]float32 `json:"squares"`
	Count   [scales]float32 `json:"count"`
}

func (v *variance) learn(seen excesses) {
	const memory = 200 // windows
	for scale, excess := range seen {
		if excess != untried {
			v.Count[scale] = min(v.Count[scale]+1, memory)
			v.Squares[scale] += (excess*excess - v.Squares[scale]) / v.Count[scale]
		}
	}
}

// margin returns the effect that the phase's own windows seldom pass, at the scale nearest a length.
func (v *variance) margin(length float64) float64 {
	scale := min(max(int(math.Log2(length)+1.5), 0), scales-1)
	return 2 * math.Sqrt(float64(v.Squares[scale]))
}

// threshold returns the effect that behaviour of the given length, in shortest phases, must have to
// be another phase.
func (v *variance) threshold(length, margin float64) float64 {
	return leastEffect + margin/min(length, established) + v.margin(length)
}
