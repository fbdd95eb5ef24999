package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"phased/event"
	"phased/internal/doctor"
	"phased/test/needs"
)

func examine(t *testing.T, cmd *exec.Cmd) (report doctor.Report, find func(name string) doctor.Check) {
	t.Helper()
	out, err := cmd.Output()
	if report = decode[doctor.Report](t, out)[0]; report.Works != (err == nil) {
		t.Errorf("the exit is %v for %+v", err, report)
	}
	return report, func(name string) doctor.Check {
		t.Helper()
		i := slices.IndexFunc(report.Checks, func(c doctor.Check) bool { return c.Name == name })
		if i < 0 {
			t.Fatalf("there is no check of %s in %+v", name, report)
		}
		return report.Checks[i]
	}
}

func TestDoctorAgreesWithAttach(t *testing.T) {
	needs.PerfEvents(t)
	for _, as := range []func(*exec.Cmd) *exec.Cmd{unprivileged, func(cmd *exec.Cmd) *exec.Cmd { return cmd }} {
		target := start(t, as(exec.Command(compile(t, "target"))))
		target.do("job rest")
		attached := watch(t, as(phased("attach", "-p", target.pid()))).await(event.Attach)
		report, find := examine(t, as(phased("doctor", "-p", target.pid())))
		if !report.Works || report.Source != attached.Source || report.Transport != attached.Transport || report.SampleUS <= 0 || find("symbols").Status != doctor.OK {
			t.Errorf("%+v, but attach gives %v", report, attached)
		}
		if c := find("transport bpf"); report.Transport == "perf" && c.Fix == "" {
			t.Errorf("there is no fix in %+v", c)
		}
	}
}

func TestDoctorFindsWhatATargetLacks(t *testing.T) {
	needs.Root(t)
	stripped := start(t, exec.Command(compile(t, "doctor-stripped", "-s", "-Wl,--build-id")))
	stripped.do("job rest")
	if _, find := examine(t, phased("doctor", "-p", stripped.pid())); find("symbols").Status != doctor.Note || find("symbols").Command == "" {
		t.Errorf("got %+v", find("symbols"))
	}
	if report, find := examine(t, unprivileged(phased("doctor", "-p", stripped.pid()))); report.Works || !strings.HasPrefix(find("target").Command, "sudo ") {
		t.Errorf("got %+v", report)
	}
	node := start(t, exec.Command(needs.Program(t, "node"), "-e", `process.stdin.on("data", () => console.log("ok"))`))
	node.do("start")
	if _, find := examine(t, phased("doctor", "-p", node.pid())); !strings.HasPrefix(find("runtime").Detail, "node ") {
		t.Errorf("got %+v", find("runtime"))
	}
}

func TestDoctorChecksKnownBranches(t *testing.T) {
	needs.Root(t)
	report, find := examine(t, phased("doctor", "--branches"))
	if wanted := report.Source != "site"; report.Works != wanted || (find("branches").Status == doctor.OK) != wanted || find("cpu").Detail == "" {
		t.Errorf("got %+v", report)
	}
}
