package proc

import "testing"

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, whole string
		want           bool
	}{
		{"compact*", "compaction", true},
		{"C2 CompilerThread0", "C2 CompilerThread0", true},
		{"C[12] CompilerThread*", "C2 CompilerThread0", true},
		{"C1 CompilerThread*", "C2 CompilerThread0", false},
		{"worker-*-compaction", "worker-12-compaction", true},
		{"worker-*-compaction", "worker-12-replication", false},
		{"*-background-compaction", "some-other-long-name", false},
		{"a-very-long-name", "a-very", false},
		{"сжатие-данных", "сжатие-данных", true},
		{"потокданных*", "потокданных", true},
	} {
		if got := MatchName(c.pattern, c.whole[:min(len(c.whole), NameLength)]); got != c.want {
			t.Errorf("%q on %q gives %v", c.pattern, c.whole, got)
		}
	}
}
