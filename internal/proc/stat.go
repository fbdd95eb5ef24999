package proc

import (
	"bytes"
	"fmt"
	"strconv"
)

// An Info is what phased needs of a process's or a thread's stat file.
type Info struct {
	PID, PPID, NumThreads int
	Comm                  string
	State                 string // such as R for running, or Z for a zombie
	CPU                   int    // where it last ran
	Flags                 uint64
	Own, Children         Usage  // the latter of those that it has waited for
	Starttime             uint64 // in clock ticks since boot
	VSize, Resident       uint64 // in bytes and in pages
}

// Usage is running totals. Times are in clock ticks.
type Usage struct{ User, Kernel, Faults uint64 }

// Stat reads /proc/PID/stat.
func Stat(pid int) (Info, error) { return readStat("/proc/" + strconv.Itoa(pid) + "/stat") }

// Stat reads the thread's own stat file.
func (t Thread) Stat() (Info, error) { return readStat(t.Path("stat")) }

func readStat(path string) (Info, error) {
	var buf [1024]byte
	text, err := ReadFile(path, buf[:])
	if err != nil {
		return Info{}, err
	}
	return parseStat(text)
}

func parseStat(text []byte) (Info, error) {
	var f [40]uint64 // numbered as in proc(5)
	// The name may hold anything, brackets too.
	opens, closes := bytes.IndexByte(text, '('), bytes.LastIndexByte(text, ')')
	if opens < 0 || closes < opens || len(text) < closes+3 || parseNumbers(text[:opens], f[1:2]) != 1 || parseNumbers(text[closes+3:], f[4:]) != len(f[4:]) {
		return Info{}, fmt.Errorf("cannot parse the stat line %q", string(text))
	}
	return Info{
		PID: int(f[1]), Comm: string(text[opens+1 : closes]), State: string(text[closes+2]), PPID: int(f[4]), Flags: f[9], NumThreads: int(f[20]),
		Own: Usage{f[14], f[15], f[10] + f[12]}, Children: Usage{f[16], f[17], f[11] + f[13]}, Starttime: f[22], VSize: f[23], Resident: f[24],
		CPU: int(f[39]),
	}, nil
}
