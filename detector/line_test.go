package detector

import (
	"math/rand/v2"
	"testing"
	"time"

	"phased/word"
)

// tightLoop runs four instructions from an offset, and spends a share of its time on one of them.
func tightLoop(offset, slowest uint16, share float64) behaviour {
	return func(r *rand.Rand) Sample {
		instruction := slowest
		if r.Float64() >= share {
			instruction = uint16(r.IntN(4))
		}
		return Sample{At: word.New(1, offset+3*instruction, false)}
	}
}

func TestTwoLoopsInOneLineAreTwoPhases(t *testing.T) {
	first, second := tightLoop(4, 0, 0.3), tightLoop(32, 2, 0.3)
	for _, rate := range []int{200, 1000} {
		s := simulate(t, DefaultMinPhase, rate)
		s.each(time.Second, first, second, first, second)
		s.want(t, 1, 2, 1, 2)
		for i, c := range s.changes {
			if late := c.Since - time.Duration(i)*time.Second; late.Abs() > DefaultMinPhase/4 {
				t.Errorf("at %d samples a second, change %d is dated %v out", rate, i, late)
			}
		}
	}
}

func TestStallThatMovesWithinALoopIsNoChange(t *testing.T) {
	s := simulate(t, DefaultMinPhase, 1000)
	s.each(2*time.Second, tightLoop(4, 0, 0), tightLoop(4, 1, 0.8), tightLoop(4, 3, 0.8))
	s.want(t, 1)
}
