package detector

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"phased/word"
)

// A behaviour draws one sample of a made-up program.
type behaviour func(*rand.Rand) Sample

// code spends its time in eight methods from the given one, most of it in the first.
func code(first uint16) behaviour {
	return func(r *rand.Rand) Sample {
		at := word.New(first+uint16(min(r.IntN(8), r.IntN(8))), uint16(r.IntN(256)), false)
		return Sample{At: at, Words: []word.Word{at.WithTaken(r.IntN(4) == 0)}}
	}
}

func mix(share float64, a, b behaviour) behaviour {
	return func(r *rand.Rand) Sample {
		if r.Float64() < share {
			return a(r)
		}
		return b(r)
	}
}

// loop runs the same eight branches, and takes those in the mask.
func loop(mask int) behaviour {
	return func(r *rand.Rand) Sample {
		s := Sample{At: word.New(1, uint16(4*r.IntN(8)), false)}
		for i := range 16 {
			s.Words = append(s.Words, word.New(1, uint16(4*(i%8)), mask>>(i%8)&1 != 0))
		}
		return s
	}
}

type simulation struct {
	*Auto
	random  *rand.Rand
	period  time.Duration
	clock   time.Duration
	changes []*Change
}

func simulate(t testing.TB, minPhase time.Duration, rate int) *simulation {
	a, err := NewAuto(minPhase, nil)
	if err != nil {
		t.Fatal(err)
	}
	return &simulation{Auto: a, random: rand.New(rand.NewPCG(1, uint64(rate))), period: time.Second / time.Duration(rate)}
}

func (s *simulation) run(b behaviour, length time.Duration) {
	for end := s.clock + length; s.clock < end; s.clock += s.period {
		sample := b(s.random)
		sample.Time = s.clock
		if change := s.Add(sample); change != nil {
			s.changes = append(s.changes, change)
		}
	}
}

func (s *simulation) each(length time.Duration, behaviours ...behaviour) {
	for _, b := range behaviours {
		s.run(b, length)
	}
}

func (s *simulation) want(t *testing.T, phases ...int) {
	t.Helper()
	var got []int
	for _, c := range s.changes {
		got = append(got, c.Phase)
	}
	if !slices.Equal(got, phases) {
		t.Fatalf("the phases are %v, want %v", got, phases)
	}
}

func TestClearChangesComeSoonAndKeepTheirIDs(t *testing.T) {
	for _, minPhase := range []time.Duration{ShortestMinPhase, DefaultMinPhase, 2 * time.Second, LongestMinPhase} {
		s := simulate(t, minPhase, max(1, int(80*time.Second/minPhase)))
		length := 10 * minPhase
		s.each(length, code(0), code(10), code(20), code(10), code(0))
		s.want(t, 1, 2, 3, 2, 1)
		for i, c := range s.changes {
			began := time.Duration(i) * length
			if delay := c.Time - began; delay < minPhase*9/10 || delay > minPhase*3/2 || (c.Since-began).Abs() > minPhase/8 {
				t.Errorf("with %v, change %d came after %v and is dated %v out", minPhase, i, delay, c.Since-began)
			}
		}
		if c := s.changes[3]; c.Seen != 2 || c.Label != s.changes[1].Label || c.Similarity < 0.8 || !slices.Contains([]string{"method 10", "method 11"}, c.Top[0].Function) {
			t.Errorf("the return is described as %+v", c)
		}
	}
}

func TestShortPhaseDoesNotHideTheNext(t *testing.T) {
	for _, rate := range []int{40, 100, 400} {
		s := simulate(t, DefaultMinPhase, rate)
		for s.run(code(0), 2*time.Second); len(s.changes) < 2; {
			s.run(code(10), s.period)
		}
		s.run(code(20), 10*time.Second)
		s.want(t, 1, 2, 3)
	}
}

func TestChangeInTheMix(t *testing.T) {
	s := simulate(t, DefaultMinPhase, 800)
	low, even, high := mix(0.15, code(0), code(10)), mix(0.5, code(0), code(10)), mix(0.85, code(0), code(10))
	s.each(2*time.Second, low, even, high, low, high, even, low)
	s.want(t, 1, 2, 3, 1, 3, 2, 1)
}

func TestChangeInDirectionsAlone(t *testing.T) {
	s := simulate(t, DefaultMinPhase, 500)
	s.each(time.Second, loop(0b1111), loop(0b11110000), loop(0b1110), loop(0b1111))
	s.want(t, 1, 2, 3, 1)
}

func TestGainingDirectionsIsNoChange(t *testing.T) {
	s := simulate(t, DefaultMinPhase, 1000)
	site := func(r *rand.Rand) Sample { return Sample{At: loop(5)(r).At} }
	s.each(time.Second, site, mix(0.5, site, loop(5)), loop(5), site)
	s.want(t, 1)
}

func TestSteadyAtAnyRate(t *testing.T) {
	for _, rate := range []int{20, 100, 400, 2000, 20_000} {
		s := simulate(t, DefaultMinPhase, rate)
		s.run(mix(0.5, code(0), code(10)), 30*time.Second)
		s.want(t, 1)
	}
}

func TestFewSamplesFindPhasesLater(t *testing.T) {
	s := simulate(t, DefaultMinPhase, 40)
	s.each(4*time.Second, code(0), code(10), code(0))
	s.want(t, 1, 2, 1)
}

// spread spends its time evenly in 400 methods, as a database does. Two that begin 200 apart share half.
func spread(first uint16) behaviour {
	return func(r *rand.Rand) Sample { return Sample{At: word.New(first+uint16(r.IntN(400)), 0, false)} }
}

func TestChangeInAFlatProfile(t *testing.T) {
	for _, rate := range []int{100, 400} {
		s := simulate(t, DefaultMinPhase, rate)
		s.each(30*time.Second, spread(0), spread(200), spread(0), spread(200))
		s.want(t, 1, 2, 1, 2)
	}
}

func TestBurstsAreNoPhase(t *testing.T) {
	s := simulate(t, DefaultMinPhase, 1000)
	for range 100 {
		s.run(code(0), time.Duration(100+s.random.IntN(400))*time.Millisecond)
		s.run(code(10), time.Duration(10+s.random.IntN(45))*time.Millisecond)
	}
	s.want(t, 1)
}

func TestSlowDriftIsNoChange(t *testing.T) {
	s := simulate(t, DefaultMinPhase, 400)
	const steps = 300
	for i := range steps {
		s.run(mix(float64(i)/steps, code(0), code(10)), time.Second)
	}
	s.want(t, 1)
}

func TestPauseEndsTheVisit(t *testing.T) {
	s := simulate(t, DefaultMinPhase, 500)
	s.run(code(0), time.Second)
	s.Pause(s.clock)
	s.clock += time.Minute
	s.run(code(0), time.Second)
	s.want(t, 1, 1)
	if since := s.changes[1].Since; since < time.Minute {
		t.Errorf("the second visit began at %v", since)
	}
}

func TestKnownPhasesAreBoundedAndKeepWhatReturns(t *testing.T) {
	s := simulate(t, DefaultMinPhase, 600)
	s.each(300*time.Millisecond, code(0), code(10), code(0))
	for i := range uint16(3 * maxPhases) {
		s.run(code(20+10*i), 300*time.Millisecond)
	}
	s.run(code(0), 300*time.Millisecond)
	if last := s.changes[len(s.changes)-1]; last.Phase != 1 || len(s.known.phases) > maxPhases {
		t.Errorf("the first phase returned as %d, with %d known", last.Phase, len(s.known.phases))
	}
}

func TestOlderPhaseSurvivesAMerge(t *testing.T) {
	s := simulate(t, DefaultMinPhase, 1000)
	s.each(time.Second, code(0), code(10))
	// While the first phase is hidden, its behaviour gets an id of its own.
	first := s.known.phases[0]
	s.known.remove(first)
	s.chooseAlternatives()
	s.run(code(0), time.Second)
	s.known.phases = slices.Insert(s.known.phases, 0, first)
	s.each(time.Second, code(10), code(0))
	s.want(t, 1, 2, 3, 2, 1)
	if len(s.known.phases) != 2 {
		t.Errorf("%d phases are known", len(s.known.phases))
	}
}

func TestReplicasShareANewPhaseAtOnce(t *testing.T) {
	a, b := simulate(t, DefaultMinPhase, 400), simulate(t, DefaultMinPhase, 500)
	b.Use(a.known)
	for _, task := range []behaviour{code(0), code(10), code(20), code(10)} {
		for range 50 {
			a.run(task, 20*time.Millisecond)
			b.run(task, 20*time.Millisecond)
		}
	}
	a.want(t, 1, 2, 3, 2)
	b.want(t, 1, 2, 3, 2)
}

func TestScaleLengthensInABuildAndComesBack(t *testing.T) {
	s := simulate(t, DefaultMinPhase, 400)
	s.AdaptScale()
	for s.clock < time.Minute {
		s.run(code(10*uint16(s.random.IntN(30))), time.Duration(100+s.random.IntN(600))*time.Millisecond)
	}
	if len(s.changes) > 30 {
		t.Errorf("%d phases in a minute", len(s.changes))
	}
	for i := 1; i < len(s.changes); i++ {
		if length := s.changes[i].Since - s.changes[i-1].Since; length < DefaultMinPhase {
			t.Errorf("a visit of %v", length)
		}
	}
	if s.run(code(500), 2*time.Minute); s.MinPhase() != DefaultMinPhase {
		t.Errorf("the scale is still %v", s.MinPhase())
	}
	s.each(300*time.Millisecond, slices.Repeat([]behaviour{code(0), code(10), code(20)}, 20)...)
	if s.MinPhase() != DefaultMinPhase {
		t.Errorf("a few known phases lengthen the scale to %v", s.MinPhase())
	}
}

func TestLabelSetsAPhaseApart(t *testing.T) {
	s := simulate(t, DefaultMinPhase, 1000)
	only := func(method uint16) behaviour {
		return func(*rand.Rand) Sample { return Sample{At: word.New(method, 0, false)} }
	}
	s.each(time.Second, mix(0.7, only(1), only(2)), mix(0.7, only(1), only(3)))
	if a, b := s.changes[0], s.changes[1]; a.Label != "method 1" || b.Label != "method 3" || b.Top[0].Function != "method 1" {
		t.Errorf("got %+v and %+v", a, b)
	}
}

func TestStability(t *testing.T) {
	s := simulate(t, DefaultMinPhase, 500)
	for _, step := range []struct {
		b      behaviour
		length time.Duration
		want   Stability
	}{
		{code(0), 7 * time.Second, Stable},
		{code(10), 60 * time.Millisecond, ChangeSuspected},
		{code(10), time.Second, RecentlyChanged},
		{code(10), 10 * time.Second, Stable},
	} {
		if s.run(step.b, step.length); s.Stability() != step.want {
			t.Errorf("at %v the stability is %d, want %d", s.clock, s.Stability(), step.want)
		}
	}
}

// predictions plays visits of a second each, and returns what was predicted at each.
func predictions(phases []int) []*Prediction {
	var h history
	var all []*Prediction
	for i, phase := range phases {
		now := time.Duration(i) * time.Second
		if i > 0 {
			h.leave(now)
		}
		all = append(all, h.enter(phase, now, now+100*time.Millisecond))
	}
	return all
}

func TestRepeatingSchedulesArePredictedAfterThreeRounds(t *testing.T) {
	for _, round := range [][]int{{1, 2}, {1, 2, 3, 4}, {1, 2, 1, 3}, {1, 2, 1, 2, 1, 3}, {1, 2, 3, 1, 3, 2, 4, 2, 1, 4}} {
		phases := slices.Repeat(round, 8)
		for i, p := range predictions(phases)[:len(phases)-1] {
			if i >= 3*len(round) && (p == nil || p.Phase != phases[i+1] || p.In != 900*time.Millisecond) {
				t.Fatalf("%v: at visit %d the prediction is %+v", round, i, p)
			}
		}
	}
}

// chain returns visits that follow a cycle with the given chance, and otherwise go anywhere else.
func chain(random *rand.Rand, phases, length int, regular float64) []int {
	visits := []int{1}
	for len(visits) < length {
		step := 1
		if random.Float64() >= regular {
			step += random.IntN(phases - 1)
		}
		visits = append(visits, (visits[len(visits)-1]-1+step)%phases+1)
	}
	return visits
}

func TestConfidenceIsCalibrated(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var claimed, right, made [10]float64
	for range 200 {
		phases := chain(random, 4+random.IntN(3), 100, random.Float64())
		for i, p := range predictions(phases)[:len(phases)-1] {
			if p != nil {
				bin := int(p.Confidence * 10)
				made[bin]++
				claimed[bin] += p.Confidence
				if p.Phase == phases[i+1] {
					right[bin]++
				}
			}
		}
	}
	for bin := int(worthTelling * 10); bin < len(made); bin++ {
		t.Logf("claimed %.2f, right %.2f, of %.0f", claimed[bin]/made[bin], right[bin]/made[bin], made[bin])
		if off := math.Abs(claimed[bin]-right[bin]) / made[bin]; made[bin] == 0 || off > 0.07 {
			t.Errorf("confidence from 0.%d is out by %.2f", bin, off)
		}
	}
}

func TestNoPatternGivesNoPrediction(t *testing.T) {
	all := predictions(chain(rand.New(rand.NewPCG(5, 6)), 5, 1000, 0))
	if made := len(slices.DeleteFunc(all, func(p *Prediction) bool { return p == nil })); made > 30 {
		t.Errorf("%d predictions of a random schedule", made)
	}
}

func BenchmarkAuto(b *testing.B) {
	for _, rate := range []int{300, 4000} {
		b.Run(fmt.Sprint(rate, "Hz"), func(b *testing.B) {
			s := simulate(b, DefaultMinPhase, rate)
			samples := make([]Sample, 1000)
			for i := range samples {
				samples[i] = mix(0.5, code(10), loop(5))(s.random)
			}
			for i := 0; b.Loop(); i++ {
				sample := samples[i%len(samples)]
				sample.Time = time.Duration(i) * s.period
				s.Add(sample)
			}
		})
	}
}
