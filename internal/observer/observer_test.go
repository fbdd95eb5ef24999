package observer

import (
	"testing"
	"time"

	"phased/detector"
	"phased/event"
	"phased/internal/profile"
	"phased/word"
)

// A play feeds an observer a made-up target, with a reading of its usage every 50 ms.
type play struct {
	*Observer
	usage  profile.Usage
	detail profile.Detail
	events []*event.Event
}

func begin(settings Settings) *play {
	p := new(play)
	p.Observer = New(settings, nil, func(e *event.Event) { p.events = append(p.events, e) })
	p.Begin(profile.Header{Methods: new(word.Table)})
	return p
}

// run spends so many cores in a method, with so many faults a second.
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
	if first.Cores != 2 || first.FaultsPerS != 1000 || second.Cores != 0.5 || second.FaultsPerS != 0 {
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
