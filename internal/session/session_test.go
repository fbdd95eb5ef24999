package session

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"phased/detector"
	"phased/event"
	"phased/word"
	"phased/word/profile"
)

// A play feeds a session a made-up instance, with a reading of its usage every 50 ms.
type play struct {
	*Session
	usage  profile.Usage
	detail profile.Detail
	events []*event.Event
}

func begin(settings Settings) *play {
	p := new(play)
	p.Session = New(settings, nil, func(e *event.Event) { p.events = append(p.events, e) })
	p.Begin(profile.Header{Methods: new(word.Table)})
	return p
}

// run spends the given cores in a method, with the given faults a second.
func (p *play) run(length time.Duration, method uint16, cores float64, faults uint64) {
	const round = 50 * time.Millisecond
	for range length / round {
		samples := int(50 * cores)
		for i := range samples {
			p.Sample(&profile.Sample{Time: p.usage.Time + round*time.Duration(i)/time.Duration(samples), At: word.New(method, 0, false)})
		}
		p.usage.Time += round
		p.usage.CPU += time.Duration(cores * float64(round))
		p.detail.Faults += faults / 20
		if p.usage.Detail = nil; p.Pace().Detail {
			p.usage.Detail = &p.detail
		}
		p.Usage(p.usage)
	}
}

func TestEachPhaseHasItsOwnFiguresAndIdleEndsTheLast(t *testing.T) {
	p := begin(Defaults())
	p.run(2*time.Second, 1, 2, 1000)
	p.run(2*time.Second, 2, 0.5, 0)
	p.run(3*time.Second, 3, 0.005, 0)
	var kinds []event.Kind
	for _, e := range p.events {
		kinds = append(kinds, e.Kind)
	}
	if len(kinds) != 6 || kinds[5] != event.Idle {
		t.Fatalf("got %v", kinds)
	}
	first, second := p.events[2], p.events[4]
	if first.Cores != 2 || *first.FaultsPerS != 1000 || second.Cores != 0.5 || *second.FaultsPerS != 0 {
		t.Errorf("got %v and %v", first, second)
	}
	if first.DurationMS != 2000 || second.DurationMS < 1950 || second.DurationMS > 2050 {
		t.Errorf("they lasted %d and %d ms", first.DurationMS, second.DurationMS)
	}
}

func TestLongerShortestPhaseAsksForLess(t *testing.T) {
	settings := Defaults()
	shorter := begin(settings).Pace()
	for _, settings.MinPhase = range []time.Duration{time.Second, time.Minute, detector.LongestMinPhase} {
		longer := begin(settings).Pace()
		if longer.Rate >= shorter.Rate || longer.Effort > shorter.Effort || longer.Limit > shorter.Limit || longer.Latency <= shorter.Latency {
			t.Errorf("%v asks for %+v, after %+v", settings.MinPhase, longer, shorter)
		}
		shorter = longer
	}
}

// visits returns the phase_end of each visit that has a length.
func (p *play) visits() (ends []*event.Event) {
	for _, e := range p.events {
		if e.Kind == event.PhaseEnd {
			ends = append(ends, e)
		}
	}
	return ends
}

func TestVisitsOfAnyLengthAreLongEnoughAndHaveTheirOwnFigures(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	p, held := begin(Defaults()), map[int]time.Duration{}
	for range 400 {
		method := uint16(1 + random.IntN(3))
		for range 1 + random.IntN(12) {
			p.run(50*time.Millisecond, method, float64(method), 1000*uint64(method))
			held[len(p.visits())] = p.Held()
		}
		if random.IntN(8) == 0 {
			p.run(2*time.Second, 0, 0, 0)
		}
	}
	measured := 0
	for i, e := range p.visits() {
		if e.DurationMS < 75 || held[i].Milliseconds() > e.DurationMS+50 {
			t.Errorf("it was said to have held for %v: %v", held[i], e)
		}
		if e.Resources == nil || e.FaultsPerS == nil {
			continue
		}
		measured++
		// A task that is too short to be a phase is part of the visit round it.
		if cores := float64(e.Label[len("method "):][0] - '0'); math.Abs(e.Cores-cores) > 0.7 || math.Abs(*e.FaultsPerS-1000*e.Cores) > 10 {
			t.Errorf("got %v for %s", e, e.Label)
		}
	}
	if measured < len(p.visits())/2 {
		t.Errorf("only %d of %d visits have figures", measured, len(p.visits()))
	}
}

func TestBurstAmongStraySamplesIsNoPhase(t *testing.T) {
	p := begin(Defaults())
	for range 5 {
		for i := range 60 {
			p.Sample(&profile.Sample{Time: p.usage.Time + time.Duration(i)*500*time.Microsecond, At: word.New(1, 0, false)})
		}
		p.usage.CPU += 30 * time.Millisecond
		for range 10 {
			p.run(150*time.Millisecond, 0, 0, 0)
			p.Sample(&profile.Sample{Time: p.usage.Time, At: word.New(2, 0, false)})
		}
	}
	if visits := p.visits(); len(visits) > 0 {
		t.Errorf("got %v", visits)
	}
}

func TestUnseenTimeIsPartOfNoPhase(t *testing.T) {
	for name, c := range map[string]struct {
		unseen time.Duration
		gap    profile.Gap
		visits int
	}{
		"samples lost":    {500 * time.Millisecond, profile.Gap{Lost: 500, Reason: "ring full"}, 2},
		"a few lost":      {10 * time.Millisecond, profile.Gap{Lost: 10, Reason: "ring full"}, 1},
		"suspended":       {0, profile.Gap{Reason: profile.Suspended}, 2},
		"asleep, unheard": {3 * time.Second, profile.Gap{}, 2},
	} {
		p := begin(Defaults())
		p.run(time.Second, 1, 1, 0)
		if p.usage.Time += c.unseen; c.gap.Reason != "" {
			c.gap.Time = p.usage.Time
			p.Gap(c.gap)
		}
		p.run(time.Second, 1, 1, 0)
		p.End(profile.Summary{Time: p.usage.Time})
		total := int64(0)
		for _, e := range p.visits() {
			total += e.DurationMS
		}
		if len(p.visits()) != c.visits || total < 1990 || total > 2010 {
			t.Errorf("%s: got %v", name, p.events)
		}
	}
}

func TestUncountedSwitchesAreLeftOut(t *testing.T) {
	p := begin(Defaults())
	p.run(500*time.Millisecond, 1, 1, 0)
	p.detail.Switches = profile.Uncounted
	p.run(500*time.Millisecond, 1, 1, 0)
	p.detail.Switches = 0
	p.run(time.Second, 1, 1, 0)
	p.End(profile.Summary{Time: p.usage.Time})
	if e := p.visits()[0]; e.SwitchesPerS != nil || e.FaultsPerS == nil {
		t.Errorf("got %v", e)
	}
}

func TestWaitsOfABackgroundThreadAreNoEvidence(t *testing.T) {
	for percent, want := range map[int]int{0: 1, 50: 2} {
		p, random := begin(Defaults()), rand.New(rand.NewPCG(1, 2))
		for i := range 200 {
			p.run(50*time.Millisecond, 1, 0.1, 0)
			p.Waits(&profile.Waits{Time: p.usage.Time - time.Duration(random.IntN(100))*profile.Resolution, Waiting: []profile.Wait{
				{Kind: profile.OnEvent, Threads: 1, Percent: 100 - percent, Frames: []uint16{2, 1}, StackEnd: profile.Whole},
				{Kind: profile.OnEvent, Threads: 1, Percent: percent, Frames: []uint16{3 + uint16(i/100), 1}, StackEnd: profile.Whole},
			}})
		}
		if got := len(p.visits()) + 1; got != want {
			t.Errorf("a thread with %d%% of the CPU time waits elsewhere, and there are %d visits", percent, got)
		}
	}
}
