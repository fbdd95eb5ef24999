package digest

import (
	"math/rand/v2"
	"testing"

	"phased/word"
)

func TestMovesCountAsAMapDoes(t *testing.T) {
	var moves Moves
	random, want := rand.New(rand.NewPCG(1, 2)), map[Move]int64{}
	place := func() Place { return At(random.IntN(4), random.IntN(4)) }
	for range 50_000 {
		m := Move{From: place(), To: place(), Next: place(), Kind: word.Kind(random.IntN(2)), Taken: random.IntN(2) == 0}
		moves.add(m.From, m.To, m.Next, m.Kind, m.Taken)
		want[m]++
	}
	for m := range moves.All() {
		key := *m
		if key.Count = 0; m.Count != want[key] {
			t.Fatalf("got %+v, want a count of %d", *m, want[key])
		}
		delete(want, key)
	}
	if len(want) > 0 {
		t.Errorf("%d moves are missing", len(want))
	}
}
