package detector

import "testing"

func TestLabel(t *testing.T) {
	in := func(function string) name { return name{function, "db"} }
	old := &phase{label: "parse"}
	old.signature.samples = 100
	old.signature.functions[in("parse").bucket()] = 60
	old.signature.functions[in("search").bucket()] = 40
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
		if got := c.hot.label([]*phase{old}); got != c.want {
			t.Errorf("%s: got %q, want %q", c.why, got, c.want)
		}
	}
}
