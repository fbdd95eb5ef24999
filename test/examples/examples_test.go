// Package examples runs what is in examples/, on real processes.
package examples

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"phased/test/needs"
	"phased/test/testbed"
)

const (
	examples    = "../../examples/"
	theWorkload = "{exe: DIR/workload}"
	watching    = "targets: [{name: app, match: " + theWorkload + "}]"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve starts a daemon, and a workload that repeats some tasks.
func serve(t *testing.T, config, tasks string) (*testbed.Bed, *testbed.Daemon) {
	needs.PerfEvents(t)
	bed, err := testbed.New()
	check(t, err)
	t.Cleanup(func() { check(t, bed.Close()) })
	for _, name := range []string{"tuned-adm", "systemctl"} {
		standIn := fmt.Sprintf("#!/bin/sh\necho %s \"$@\" >> %s\n", name, bed.Path("commands"))
		check(t, os.WriteFile(bed.Path(name), []byte(standIn), 0o700))
	}
	check(t, bed.Start(exec.Command(bed.Path("workload"), "-rounds", "100", "-tasks", tasks)))
	daemon, err := bed.Daemon(config)
	check(t, err)
	return bed, daemon
}

// launch starts a command, and returns the file that has its output.
func launch(t *testing.T, bed *testbed.Bed, cmd *exec.Cmd) string {
	out, err := os.Create(bed.Path("output"))
	check(t, err)
	defer out.Close()
	cmd.Stdout = out
	check(t, bed.Start(cmd))
	return out.Name()
}

func awaitText(t *testing.T, path, pattern string) {
	t.Helper()
	check(t, testbed.Await(func() error {
		if text, _ := os.ReadFile(path); !regexp.MustCompile(pattern).Match(text) {
			return fmt.Errorf("%q is not in %q", pattern, text)
		}
		return nil
	}))
}

func TestJQ(t *testing.T) {
	needs.Program(t, "jq")
	bed, daemon := serve(t, watching, "sort=700ms,match=700ms")
	out := launch(t, bed, exec.Command(examples+"jq/time-by-phase.sh", "--socket", daemon.Socket, "--duration", "3s"))
	awaitText(t, out, `(?m)^app\t[\d.]+\t\d+\tmain\.(sort|match)`)
}

func TestGoClient(t *testing.T) {
	bed, daemon := serve(t, watching, "sort=500ms,match=500ms")
	check(t, bed.Build("phased/examples/go-client"))
	out := launch(t, bed, exec.Command(bed.Path("go-client"), "-socket", daemon.Socket))
	awaitText(t, out, `app is in phase \d+, "main\.match.*\n  phase \d+ should follow`)
}

// The workload stands in for Redis, and a script for each tool. test/vm has the real ones.
func TestRules(t *testing.T) {
	for example, commands := range map[string]string{
		"tuned":         "^tuned-adm profile throughput-performance\ntuned-adm profile latency-performance\n",
		"cgroup-weight": "^systemctl set-property .* CPUWeight=20\nsystemctl set-property .* CPUWeight=100\n",
	} {
		t.Run(example, func(t *testing.T) {
			config, err := os.ReadFile(examples + example + "/phased.yaml")
			check(t, err)
			adapt := strings.NewReplacer("{unit: redis-server}", theWorkload, "lcsCommand", `"slices.*"`)
			bed, _ := serve(t, adapt.Replace(string(config)), "sort=2s,match=500ms")
			awaitText(t, bed.Path("commands"), commands)
		})
	}
}

// The figures depend on the machine's other work, so they are not judged here.
func TestClosedLoop(t *testing.T) {
	needs.Root(t)
	out, err := exec.Command("go", "run", examples+"closed-loop", "-phase", "400ms", "-rounds", "1").CombinedOutput()
	if err != nil || !regexp.MustCompile(`^weight .*\n((\d+|by phase) +\d+% +\d+% +[\d.]+ s +\d+%\n){6}$`).Match(out) {
		t.Fatalf("%v:\n%s", err, out)
	}
}
