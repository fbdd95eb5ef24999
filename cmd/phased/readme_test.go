package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"phased/event"
)

// The README's recipes are run as they stand, with the tests' programs in place of Redis and the job.
func TestRecipesInTheREADME(t *testing.T) {
	s := serve(t, "history: 500MB\ntargets: [{name: cache, match: {exe: DIR/app}}]\n")
	app := s.install(t, "app", compile(t, "target"), "worker", "job alpha")
	s.await(event.PhaseStart)
	for name, script := range map[string]string{
		"sudo": `exec "$@"`, "pidof": "echo " + app.pid(),
		"job-1.4": "exec workload -rounds 1 -tasks compress,match", "job-1.5": "exec workload -rounds 1 -tasks compress,sort=3s,match",
	} {
		check(t, os.WriteFile(s.path(name), []byte("#!/bin/sh\n"+script), 0o755))
	}
	readme, err := os.ReadFile("../../README.md")
	check(t, err)
	var printed strings.Builder
	for _, line := range regexp.MustCompile(`(?m)^\$ (.*phased .*)`).FindAllStringSubmatch(string(readme), -1) {
		cmd := exec.Command("sh", "-c", line[1])
		cmd.Dir, cmd.Env = s.dir, append(os.Environ(), fmt.Sprintf("PATH=%s:%s:%s", s.dir, bin, os.Getenv("PATH")), "PHASED_STATE_DIR="+s.path("state"))
		out, err := cmd.CombinedOutput()
		if printed.Write(out); err != nil {
			t.Fatalf("%s: %v: %s", line[1], err, out)
		}
	}
	for _, want := range []string{`"event":"steady"`, `"target":"cache"`, `"function":"alpha"`, `"differs":true`, `"event":"detach"`} {
		if !strings.Contains(printed.String(), want) {
			t.Errorf("no recipe printed %s", want)
		}
	}
}
