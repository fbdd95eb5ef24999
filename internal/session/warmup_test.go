package session

import (
	"math/rand/v2"
	"testing"
	"time"

	"phased/event"
	"phased/word"
	"phased/word/profile"
)

// A moment gives the function and the thread of a made-up sample, and the pages in memory.
type moment func(second float64, random *rand.Rand) (method uint16, thread string, resident float64)

// steadyAt returns the second at which an instance that takes 200 samples a second is found steady, or 0.
func steadyAt(t *testing.T, at moment) (second float64) {
	p, random := begin(Defaults()), rand.New(rand.NewPCG(1, 2))
	var cpu time.Duration
	for now := time.Duration(0); now < 2*time.Minute; now += 5 * time.Millisecond {
		method, thread, resident := at(now.Seconds(), random)
		if method != 0 {
			cpu += 5 * time.Millisecond
			p.Sample(&profile.Sample{Time: now, At: word.New(method, 0, false), Thread: profile.Thread{Name: thread}})
		}
		if now%(100*time.Millisecond) == 0 {
			p.Usage(profile.Usage{Time: now, CPU: cpu, Detail: &profile.Detail{Resident: uint64(resident)}})
		}
	}
	for _, e := range p.events {
		if e.Kind == event.Steady {
			if second != 0 || !e.Since.Before(e.Time.Time) {
				t.Errorf("got %v after one at %.1f", e, second)
			}
			second = e.Time.Sub(time.Time{}).Seconds()
		}
	}
	return second
}

func TestSteady(t *testing.T) {
	choose := func(first bool) uint16 { return map[bool]uint16{true: 1, false: 2}[first] }
	for name, test := range map[string]struct {
		at       moment
		from, to float64
	}{
		"no warm-up": {func(_ float64, r *rand.Rand) (uint16, string, float64) { return uint16(1 + r.IntN(20)), "", 100 }, 1, 8},
		"a cycle":    {func(s float64, _ *rand.Rand) (uint16, string, float64) { return 1 + uint16(s)%4, "", 100 }, 4, 10},
		"no load":    {func(s float64, _ *rand.Rand) (uint16, string, float64) { return uint16(max(0, 2-s)), "", 100 }, 0, 0},
		"always new": {func(s float64, _ *rand.Rand) (uint16, string, float64) { return 1 + uint16(s/3), "", 100 }, 0, 0},
		"a drifting mix": {func(s float64, r *rand.Rand) (uint16, string, float64) {
			return choose(r.Float64() < s/12), "", 100
		}, 12, 30},
		"a busy compiler": {func(s float64, r *rand.Rand) (uint16, string, float64) {
			return 1, map[bool]string{true: "C2 CompilerThre"}[s < 30 && r.IntN(4) == 0], 100
		}, 30, 50},
		"growing memory": {func(s float64, _ *rand.Rand) (uint16, string, float64) { return 1, "", 100 + 1000*min(s, 20) }, 20, 35},
		"a slow leak":    {func(s float64, _ *rand.Rand) (uint16, string, float64) { return 1, "", 10_000 + 10*s }, 1, 8},
	} {
		if got := steadyAt(t, test.at); got < test.from || got > test.to {
			t.Errorf("%s: steady after %.1f s, want %v to %v", name, got, test.from, test.to)
		}
	}
}
