package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"phased/internal/analysis/diff"
	"phased/test/needs"
)

// BenchmarkDiff records each job unchanged and with each slowdown, once an iteration. It compares every unchanged run
// with every other run. PHASED_DIFF_RUNS names a folder that keeps the traces, to be used again.
func BenchmarkDiff(b *testing.B) {
	needs.Root(b)
	dir := cmp.Or(os.Getenv("PHASED_DIFF_RUNS"), b.TempDir())
	c := func(scale string) string {
		path := filepath.Join(bin, "job-c"+scale)
		check(b, exec.Command(needs.Program(b, "cc"), "-O2", "-DSCALE="+scale, "-o", path, "testdata/job.c", "-lm").Run())
		return path
	}
	for _, job := range []struct{ name, command string }{
		{"C", c("1") + " 1"}, {"Go", goJob(b) + " 1"}, {"Python", interpreter(b) + " testdata/job.py 1"}, {"LongC", c("4") + " 1"},
	} {
		b.Run(job.name, func(b *testing.B) {
			changes, runs := []string{"none 0", "more 10", "call 10", "wait 10", "more 30"}, map[string][]string{}
			for i := 0; b.Loop(); i++ {
				for _, change := range changes {
					trace := filepath.Join(dir, fmt.Sprint(job.name, "-", strings.ReplaceAll(change, " ", ""), "-", i))
					if _, err := os.Stat(trace); err != nil {
						check(b, phased(append([]string{"record", "-o", trace}, strings.Fields(job.command+" "+change)...)...).Run())
					}
					runs[change] = append(runs[change], trace)
				}
			}
			others, pairs := 0.0, 0.0
			for _, change := range changes {
				found, tried := 0.0, 0.0
				for _, before := range runs[changes[0]] {
					for _, after := range slices.DeleteFunc(slices.Clone(runs[change]), func(run string) bool { return run == before }) {
						planted, wrong := findsSlowdown(b, before, after, change)
						if tried, pairs = tried+1, pairs+1; planted || wrong && change == changes[0] {
							found++
						}
						if wrong {
							others++
						}
					}
				}
				b.ReportMetric(100*found/max(1, tried), "%"+strings.ReplaceAll(change, " ", ""))
			}
			b.ReportMetric(100*others/pairs, "%wrong")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// findsSlowdown reports whether diff blames the step that was changed, and whether it finds any other difference.
func findsSlowdown(b *testing.B, before, after, change string) (planted, wrong bool) {
	out, err := phased("diff", before, after).Output()
	check(b, err)
	var d diff.Diff
	check(b, json.Unmarshal(out, &d))
	for _, g := range d.Groups {
		var right bool
		switch kind, _, _ := strings.Cut(change, " "); kind {
		case "more":
			right = g.Verdict == diff.Grew && strings.Contains(strings.ToLower(g.Label), "sort")
		case "call":
			right = g.Verdict != diff.Same && strings.Contains(fmt.Sprint(g.Frames), "check")
		case "wait":
			right = g.Verdict == diff.Grew && slices.ContainsFunc(g.Waits, func(w diff.Wait) bool { return w.B > w.A })
		}
		planted, wrong = planted || right, wrong || !right && g.Verdict != diff.Same
	}
	return planted, wrong
}
