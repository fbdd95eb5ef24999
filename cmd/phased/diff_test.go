package main

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"phased/internal/analysis/diff"
	"phased/test/needs"
)

// These tests plant changes that no crowded machine can hide. BenchmarkDiff measures the small ones.

// interpreter returns Python's own path, since python3 may be a script that starts it.
func interpreter(t testing.TB) string {
	out, err := exec.Command(needs.Program(t, "python3"), "-c", "import sys; print(sys.executable, end='')").Output()
	check(t, err)
	return string(out)
}

func recordJob(t *testing.T, command ...string) string {
	t.Helper()
	needs.PerfEvents(t)
	trace := filepath.Join(t.TempDir(), "trace")
	outputOf(t, phased(append([]string{"record", fastRate, "-o", trace}, command...)...))
	return trace
}

// expectCause fails unless the text of a diff names the cause, with more time in B.
func expectCause(t *testing.T, a, b, cause string) {
	t.Helper()
	text := outputOf(t, phased("diff", a, b, "--format", "text"))
	if !regexp.MustCompile(`(?m)^ +\S+ +\S+ +\+\S+ +` + cause).Match(text) {
		t.Errorf("no %s in:\n%s", cause, text)
	}
}

func TestDiffOfRealJobs(t *testing.T) {
	needs.Root(t)
	c := built(t, "cc", "-O2", "testdata/job.c", "-lm")
	before := recordJob(t, c, "1", "none", "0")
	t.Run("one run", func(t *testing.T) {
		d := decode[diff.Diff](t, outputOf(t, phased("diff", before, before)))[0]
		if d.Differs || slices.ContainsFunc(d.Groups, func(g diff.Group) bool { return g.Change != 0 || !slices.Equal(g.A.Phases, g.B.Phases) }) {
			t.Errorf("got %+v", d)
		}
	})
	t.Run("rebuilt", func(t *testing.T) {
		rebuilt := built(t, "cc", "-O3", "-no-pie", "-falign-functions=128", "testdata/job.c", "-lm")
		expectCause(t, before, recordJob(t, rebuilt, "1", "call", "100"), `CPU in .*check_order`)
	})
	t.Run("a longer wait", func(t *testing.T) {
		expectCause(t, before, recordJob(t, c, "1", "wait", "700"), `waiting on sleep in fetch`)
	})
	for name, command := range map[string]func(*testing.T) []string{
		"Go":     func(t *testing.T) []string { return []string{goJob(t)} },
		"Python": func(t *testing.T) []string { return []string{interpreter(t), "testdata/job.py"} },
	} {
		t.Run(name, func(t *testing.T) {
			job := command(t)
			a := recordJob(t, append(job, "1", "none", "0")...)
			expectCause(t, a, recordJob(t, append(job, "1", "call", "100")...), `CPU in .*check_?[oO]rder`)
			out, err := phased("diff", before, a).CombinedOutput()
			if err == nil || !strings.Contains(string(out), "unrelated programs") {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	t.Run("perf.data", func(t *testing.T) {
		data := filepath.Join(t.TempDir(), "perf.data")
		tool(t, "perf", "record", "-qN", "-e", "cpu-clock", "-F", "500", "-o", data, c, "1", "step", "100")
		expectCause(t, before, data, `CPU in audit`)
	})
}

func TestDiffOfVersion1(t *testing.T) {
	const old = "../../internal/profile/trace/testdata/version1.trace"
	text := string(outputOf(t, phased("diff", old, old, "--format", "text")))
	if !strings.Contains(text, "No difference") || !strings.Contains(text, "Neither profile has stacks") {
		t.Errorf("got:\n%s", text)
	}
}

func goJob(t testing.TB) string {
	path := filepath.Join(bin, "job-go")
	check(t, exec.Command("go", "build", "-o", path, "./testdata/job").Run())
	return path
}
