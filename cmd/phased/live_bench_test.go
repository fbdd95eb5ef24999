package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"phased/event"
	"phased/test/needs"
)

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// megabytes returns a process's peak memory, with that of its BPF maps. Those that it has mapped
// count once.
func megabytes(b *testing.B, pid int) float64 {
	sum := func(key string, paths ...string) (total float64) {
		for _, path := range paths {
			text, _ := os.ReadFile(path)
			if _, rest, ok := strings.Cut(string(text), key); ok {
				value, _ := strconv.ParseFloat(strings.Fields(rest)[0], 64)
				total += value
			}
		}
		return total
	}
	infos, err := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", pid))
	check(b, err)
	smaps, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps", pid))
	check(b, err)
	kilobytes := sum("VmHWM:", fmt.Sprintf("/proc/%d/status", pid)) + sum("memlock:", infos...)/1024
	for _, mapping := range strings.Split(string(smaps), "bpf-map")[1:] {
		_, rest, _ := strings.Cut(mapping, "Rss:")
		resident, _ := strconv.ParseFloat(strings.Fields(rest)[0], 64)
		kilobytes -= resident
	}
	return kilobytes / 1024
}

// busyTargets start programs of very different sizes.
var busyTargets = []struct {
	name  string
	start func(b *testing.B) *program
}{
	{"tiny", func(b *testing.B) *program { return startTarget(b, "worker", "job alpha") }},
	{"2000-threads", func(b *testing.B) *program { return startTarget(b, "sleepers 2000", "worker", "job alpha") }},
	{"redis", func(b *testing.B) *program {
		socket := filepath.Join(b.TempDir(), "s")
		server := start(b, exec.Command(needs.Program(b, "redis-server"), "--port", "0", "--unixsocket", socket, "--save", "", "--loglevel", "warning"))
		eventually(b, "redis listens", func() bool { _, err := os.Stat(socket); return err == nil })
		start(b, exec.Command(needs.Program(b, "redis-benchmark"), "-s", socket, "-P", "100", "-n", "1000000000", "-t", "zadd", "-r", "10000", "--csv"))
		return server
	}},
	{"node", func(b *testing.B) *program {
		node := start(b, exec.Command(needs.Program(b, "node"), "-e", `process.stdin.once("data", () => { console.log("ok")
			for (const rows = Array.from({length: 5000}, (_, i) => ({i, name: "row " + i}));;) JSON.parse(JSON.stringify(rows)).sort((a, b) => a.name < b.name) })`))
		node.do("start")
		return node
	}},
	{"cc1plus", func(b *testing.B) *program {
		return start(b, exec.Command("sh", "-c", `while :; do echo '#include <regex>
			auto r = std::regex("a");' | `+needs.Program(b, "g++")+` -O2 -S -xc++ -o /dev/null -; done`))
	}},
}

// BenchmarkAttach times the start, and measures memory and cost after some seconds.
func BenchmarkAttach(b *testing.B) {
	for _, target := range busyTargets {
		b.Run(target.name, func(b *testing.B) {
			p := target.start(b)
			time.Sleep(500 * time.Millisecond)
			var attached, phase, memory, rate []float64
			for b.Loop() {
				began := time.Now()
				w := attach(b, p)
				attached = append(attached, 1000*time.Since(began).Seconds())
				w.await(event.PhaseStart)
				phase = append(phase, 1000*time.Since(began).Seconds())
				time.Sleep(4 * time.Second)
				memory = append(memory, megabytes(b, w.cmd.Process.Pid))
				rate = append(rate, float64(w.stop().Samples)/time.Since(began).Seconds())
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(attached), "ms-to-attach")
			b.ReportMetric(median(phase), "ms-to-phase")
			b.ReportMetric(median(memory), "MB")
			b.ReportMetric(median(rate), "samples/s")
		})
	}
}

// BenchmarkCost measures, in percent of a core, what each profiler takes from its target and uses itself.
func BenchmarkCost(b *testing.B) {
	needs.PerfEvents(b)
	path := filepath.Join(b.TempDir(), "victim")
	check(b, exec.Command(needs.Program(b, "cc"), "-O2", "-o", path, "testdata/victim.c").Run())
	for _, habit := range []string{"steady", "changes", "naps"} {
		for _, profiler := range [][]string{
			{"phased", "attach"}, {"phased", "attach", "--rate", "1000"}, {"perf", "record", "-q", "-F", "1000", "-o", os.DevNull},
		} {
			b.Run(habit+"/"+strings.Join(profiler[:min(len(profiler), 5)], " "), func(b *testing.B) {
				victim := start(b, exec.Command(path))
				lost := func() float64 {
					_, err := fmt.Fprintln(victim.orders, habit)
					check(b, err)
					victim.answers.Scan()
					percent, err := strconv.ParseFloat(victim.answers.Text(), 64)
					check(b, err)
					return percent
				}
				var totals []float64
				for b.Loop() {
					unwatched, cmd := lost(), phased(append(profiler[1:], "-p", victim.pid())...)
					if profiler[0] == "perf" {
						cmd.Path, cmd.Args[0] = needs.Program(b, "perf"), "perf"
					}
					check(b, cmd.Start())
					lost() // while it settles
					lost()
					before := processTime(b, cmd.Process.Pid)
					watched := (lost() + lost()) / 2
					totals = append(totals, watched-unwatched+100*(processTime(b, cmd.Process.Pid)-before)/4)
					check(b, cmd.Process.Signal(syscall.SIGINT))
					_ = cmd.Wait()
				}
				b.Logf("each round: %.2f", totals)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(median(totals), "%core")
			})
		}
	}
}

func processTime(b *testing.B, pid int) (seconds float64) {
	var used unix.Timespec
	check(b, unix.ClockGettime(^int32(pid)<<3|2, &used))
	return float64(used.Nano()) / 1e9
}
