//go:build vm

package guest

import (
	"fmt"
	"strings"
	"testing"

	"phased/event"
)

const (
	sampling = " --rate 300 --min-phase 500ms " // as emulatedPace
	workload = " ./workload -tasks sort,compress -each 3s -rounds 1 "
	observe  = "phased run" + sampling + "--" + workload
	asNobody = "setpriv --reuid nobody --regid nogroup --clear-groups "
)

// expectPhases runs a script that observes the workload, and checks that both of its tasks are found.
func expectPhases(t *testing.T, script, source, transport string) events {
	t.Helper()
	out := sh(t, script)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(out)
		}
	})
	all := parse(t, out)
	all.expectSource(t, source, transport)
	if !all.name("slices.") || !all.name("compress/flate.") {
		t.Fatal("want phases that sort and compress")
	}
	return all
}

// expectFailure runs a script that must fail, and name the cause.
func expectFailure(t *testing.T, script, cause string) {
	t.Helper()
	if out, err := try(script); err == nil || !strings.Contains(out, cause) {
		t.Fatalf("%s: want a failure that says %q, got %v\n%s", script, cause, err, out)
	}
}

func TestKernelLooksAhead(t *testing.T) {
	// Translation has a share of the budget, and is slow too when emulated.
	all := expectPhases(t, "phased run --overhead 50% --min-phase 500ms --"+workload, "lookahead", "bpf")
	end := all[len(all)-1]
	t.Logf("%d samples gave %d words, %d with no direction", end.Samples, end.Words, end.SiteWords)
	if end.Words < 2*end.Samples {
		t.Error("look-ahead followed too few branches")
	}
}

func TestPlainUser(t *testing.T) {
	sysctl(t, "kernel.perf_event_paranoid", 2)
	expectPhases(t, asNobody+observe, "site", "perf")
	for _, level := range []int{3, 4} {
		sysctl(t, "kernel.perf_event_paranoid", level)
		expectFailure(t, asNobody+observe, fmt.Sprint("perf_event_paranoid is ", level))
	}
}

const cpu1 = "/sys/devices/system/cpu/cpu1/online"

func TestHoleAmongCPUs(t *testing.T) {
	change(t, "echo 0 >"+cpu1, "echo 1 >"+cpu1)
	expectPhases(t, "taskset -c 2 "+observe, "lookahead", "bpf")
	sysctl(t, "kernel.perf_event_paranoid", 2)
	expectPhases(t, "taskset -c 2 "+asNobody+observe, "site", "perf")
}

func TestCPUGoesOffline(t *testing.T) {
	t.Cleanup(func() { sh(t, "echo 1 >"+cpu1) })
	expectPhases(t, "phased run"+sampling+"-- sh -c 'echo 0 >"+cpu1+"; exec"+workload+"'", "lookahead", "bpf")
}

func TestCPUComesOnline(t *testing.T) {
	change(t, "echo 0 >"+cpu1, "echo 1 >"+cpu1)
	script := "phased run" + sampling + "-- sh -c 'touch /tmp/attached; sleep 3; taskset -c 1" + workload + "'"
	sysctl(t, "kernel.perf_event_paranoid", 2)
	onceAttached := "(until rm /tmp/attached 2>/dev/null; do sleep 0.1; done; echo 1 >" + cpu1 + ") & "
	expectPhases(t, onceAttached+script, "lookahead", "bpf")
	expectPhases(t, "echo 0 >"+cpu1+"; "+onceAttached+asNobody+script, "site", "perf")
}

func TestKernelLowLimits(t *testing.T) {
	expectPhases(t, "prlimit --memlock=0 --nofile=12:4096 "+observe, "lookahead", "bpf")
	expectFailure(t, "prlimit --nofile=12 "+observe, "ulimit")
	sysctl(t, "kernel.perf_event_paranoid", 2)
	sysctl(t, "kernel.perf_event_mlock_kb", 4)
	expectFailure(t, "prlimit --memlock=0 "+asNobody+observe, "ulimit -l")
}

func TestFullDisk(t *testing.T) {
	small := func(t *testing.T, size string) {
		change(t, "mount -t tmpfs -o size="+size+" tmpfs /mnt", "umount /mnt")
	}
	busy := "./workload -tasks sort,compress -each 1s -rounds 60 >/dev/null & trap 'kill $!' EXIT; phased attach -p $!" + sampling
	t.Run("record", func(t *testing.T) {
		small(t, "24k")
		expectFailure(t, busy+"--record /mnt/trace", "no space left")
		if out := sh(t, "phased replay /mnt/trace"); len(parse(t, out).of(event.PhaseStart)) == 0 {
			t.Errorf("the trace gives no phase:\n%s", out)
		}
	})
	t.Run("output", func(t *testing.T) {
		small(t, "4k")
		expectFailure(t, busy+"--output /mnt/events", "no space left")
		// The last line may be cut short.
		if out := sh(t, "head -n -1 /mnt/events"); len(parse(t, out).of(event.PhaseStart)) == 0 {
			t.Errorf("the log holds no phase:\n%s", out)
		}
	})
}

func TestThrottling(t *testing.T) {
	const limit = "kernel.perf_event_max_sample_rate"
	const fast = "phased run --rate 2000 --min-phase 500ms -- "
	t.Run("before attaching", func(t *testing.T) {
		sysctl(t, limit, 500)
		if gaps := expectPhases(t, fast+workload, "lookahead", "bpf").of(event.Gap); len(gaps) > 0 {
			t.Errorf("it did not stay under the limit: %+v", gaps)
		}
	})
	t.Run("while attached", func(t *testing.T) {
		sysctl(t, limit, 100_000)
		all := expectPhases(t, fast+"sh -c 'sysctl "+limit+"=500; exec"+workload+"'", "lookahead", "bpf")
		if gaps := all.of(event.Gap); len(gaps) == 0 || gaps[0].Reason != "throttled" || gaps[0].Lost == 0 {
			t.Error("want a gap that says throttled")
		}
	})
}

func TestSteppedClock(t *testing.T) {
	t.Cleanup(func() { sh(t, "date -s '1 hour'") })
	all := expectPhases(t, "phased run"+sampling+`-- sh -c '(sleep 2; date -s "1 hour ago") & exec`+workload+"'", "lookahead", "bpf")
	for _, e := range all.of(event.PhaseEnd) {
		if e.DurationMS < 0 || e.DurationMS > 10_000 {
			t.Errorf("a task of 3 s gave a phase of %d ms", e.DurationMS)
		}
	}
	if first, last := all[0], all[len(all)-1]; !last.Time.Before(first.Time.Time) {
		t.Error("the events' times do not follow the clock")
	}
}
