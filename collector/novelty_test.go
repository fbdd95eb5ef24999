package collector

import (
	"testing"
	"time"

	"phased/bpf"
	"phased/word/profile"
)

func TestOnlyTheConfirmedTicksOfThePhaseAreFamiliar(t *testing.T) {
	var f familiarPlaces
	shared := new(bpf.Instance)
	for i := range 300 {
		f.unconfirmed = append(f.unconfirmed, placedTick{time.Duration(i), uint16(i / 100)})
	}
	f.update(shared, profile.Pace{Began: 100, Confirmed: 199, WakeOnNovelty: true})
	if shared.Familiar[0] != 1<<1 || shared.IfUnfamiliar != mostPerTick || f.hasWoken(shared) {
		t.Errorf("got places %b, a weight of %d and a limit of %d", shared.Familiar[0], shared.IfUnfamiliar, shared.NoveltyLimit)
	}
	if shared.NoveltyLimit = 0; !f.hasWoken(shared) {
		t.Error("the program's wake went unnoticed")
	}
	f.update(shared, profile.Pace{Began: 200, Confirmed: 299})
	if shared.Familiar[0] != 1<<2 || shared.NoveltyLimit != 0 || f.hasWoken(shared) {
		t.Errorf("the next phase has places %b and a limit of %d", shared.Familiar[0], shared.NoveltyLimit)
	}
}

func TestScatteredTicksProveLittle(t *testing.T) {
	var f familiarPlaces
	shared := new(bpf.Instance)
	for i := range 100 {
		f.unconfirmed = append(f.unconfirmed, placedTick{1, uint16(i)})
	}
	if f.update(shared, profile.Pace{Began: 1, Confirmed: 1}); shared.IfUnfamiliar != 0 {
		t.Errorf("an unfamiliar tick weighs %d", shared.IfUnfamiliar)
	}
}
