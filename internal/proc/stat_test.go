package proc

import (
	"os"
	"slices"
	"testing"
)

const statLine = "812 (a) S (b) D 1 812 812 0 -1 4194560 10 200 3 40 55 66 77 88 -2 -20 9 0 12345 1048576 300 18446744073709551615 0 0 0 0 0 0 0 0 0 0 0 0 17 5 0 0\n"

func TestParseStat(t *testing.T) {
	want := Info{PID: 812, PPID: 1, NumThreads: 9, Comm: "a) S (b", State: "D", Flags: 4194560, Own: Usage{55, 66, 13}, Children: Usage{77, 88, 240}, Starttime: 12345, VSize: 1 << 20, Resident: 300, CPU: 5}
	if got, err := parseStat([]byte(statLine)); got != want || err != nil {
		t.Errorf("got %+v and %v", got, err)
	}
}

func FuzzParseStat(f *testing.F) {
	f.Add(statLine)
	f.Fuzz(func(t *testing.T, line string) {
		if got, err := parseStat([]byte(line)); err != nil && got != (Info{}) {
			t.Errorf("got both %+v and %v", got, err)
		}
	})
}

func TestOwnThreads(t *testing.T) {
	pid := os.Getpid()
	if stat, err := Stat(pid); err != nil || stat.PPID != os.Getppid() || !slices.Contains(Threads(pid), Thread{pid, pid}) {
		t.Errorf("got %+v, %v and the threads %v", stat, err, Threads(pid))
	}
}
