package detector

import (
	"math/rand/v2"
	"testing"
	"time"

	"phased/word"
)

func TestLabel(t *testing.T) {
	in := func(function string) name { return name{function, "db"} }
	s := simulate(t, DefaultMinPhase, 1000)
	at := func(function string) behaviour {
		number := s.namer.methods.Number(word.Method{Function: function, Object: "db"})
		return func(*rand.Rand) Sample { return Sample{At: word.New(number, 0, false)} }
	}
	s.run(mix(0.6, at("parse"), at("search")), 4*time.Second)
	fresh := s.known.add()
	for _, c := range []struct {
		why  string
		hot  counts
		want string
	}{
		{"a clear lead", counts{in("parse"): 50, in("search"): 30, in("write"): 20}, "write"},
		{"a stray sample sets nothing apart", counts{in("parse"): 59, in("search"): 39, in("stray"): 2}, "parse"},
		{"a name beats an address", counts{in("parse"): 50, in("db+0x40"): 30, in("write"): 20}, "write"},
		{"unless the address is far hotter", counts{in("db+0x40"): 95, in("write"): 5}, "db+0x40"},
	} {
		if got := s.known.labelByFunctions(fresh, c.hot); got != c.want {
			t.Errorf("%s: got %q, want %q", c.why, got, c.want)
		}
	}
}
