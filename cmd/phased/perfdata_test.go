package main

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"phased/event"
	"phased/test/needs"
)

const twoSpinners = `#include <unistd.h>
#include <sys/wait.h>
int main(void) { fork(); for (volatile int i = 0; i < 5e7; i++); wait(0); }`

// TestLayoutsOfPerf records in each way, and compares the samples of time with those that perf lists.
func TestLayoutsOfPerf(t *testing.T) {
	needs.PerfEvents(t)
	needs.Program(t, "perf")
	program := filepath.Join(t.TempDir(), "spin")
	cc := exec.Command(needs.Program(t, "cc"), "-xc", "-o", program, "-")
	cc.Stdin = strings.NewReader(twoSpinners)
	check(t, cc.Run())
	for _, c := range []struct{ flags, then, path string }{
		{flags: "-e page-faults/period=1/u,dummy:u,cpu-clock:u --sample-identifier -d -W"},
		{flags: "-e cpu-clock:u,task-clock/freq=1/u --no-buildid"},
		{flags: "-e {cpu-clock:u,page-faults:u}:S"},
		{flags: "-e cpu-clock:u --threads"},
		{flags: "-e cpu-clock:u --threads=package -z -m 8", path: "p/data"},
		{flags: "-e cpu-clock:u --threads", then: "mv p q && perf inject -i q -o p"},
		{flags: "-e cpu-clock:u", then: "mv p data && mkdir -p p/kcore_dir && mv data p"},
		{flags: "-e cpu-clock:u --overwrite"},
		{flags: "-e cpu-clock:u --per-thread"},
	} {
		t.Run(c.flags, func(t *testing.T) {
			t.Chdir(t.TempDir())
			t.Setenv("HOME", t.TempDir())
			output := func(name string, args ...string) []byte {
				out, err := exec.Command(name, args...).Output()
				check(t, err)
				return out
			}
			output("perf", append(append([]string{"record", "-q", "-o", "p"}, strings.Fields(c.flags)...), program)...)
			output("sh", "-c", c.then)
			listed := "p"
			if _, err := os.Stat("q"); err == nil {
				listed = "q"
			}
			want := bytes.Count(output("perf", "script", "-F", "event", "-i", listed), []byte("cpu-clock"))
			path, got := cmp.Or(c.path, "p"), 0
			for line := range strings.Lines(string(output(phased().Path, "replay", path))) {
				if e := parseEvent(t, line); e.Kind == event.Detach {
					got += int(e.Samples)
				}
			}
			if got != want || want == 0 {
				t.Errorf("got %d samples, want %d", got, want)
			}
			output(phased().Path, "explain", path) // which reads it twice
			parts, _ := filepath.Glob("p/data*")
			for _, part := range parts {
				check(t, os.Link(part, "link"))
				for _, out := range []string{part, "link"} {
					if phased("explain", path, "-o", out).Run() == nil || phased("replay", path, "-o", out).Run() == nil {
						t.Errorf("%s was written to as %s", part, out)
					}
				}
				check(t, os.Remove("link"))
			}
		})
	}
}
