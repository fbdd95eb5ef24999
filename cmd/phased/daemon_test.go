package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"phased/event"
	"phased/test/needs"
)

// A service is a daemon with a folder of its own. In its configuration, DIR stands for that folder.
type service struct {
	*reporter
	dir string
}

func (s *service) path(name string) string { return filepath.Join(s.dir, name) }

func (s *service) read(name string) string {
	text, _ := os.ReadFile(s.path(name))
	return string(text)
}

func (s *service) configure(t *testing.T, config string) {
	config = strings.ReplaceAll("socket: DIR/socket\nstate_dir: DIR/state\n"+config, "DIR", s.dir)
	check(t, os.WriteFile(s.path("phased.yaml"), []byte(config), 0o600))
}

func (s *service) start(t *testing.T, flags ...string) {
	s.reporter = watch(t, phased(append([]string{"daemon", "--config", s.path("phased.yaml")}, flags...)...))
	eventually(t, "the daemon answers", func() bool { return phased("status", "--socket", s.path("socket")).Run() == nil })
}

func (s *service) status(t *testing.T) []event.TargetStatus {
	out, err := phased("status", "--socket", s.path("socket")).Output()
	check(t, err)
	return parseEvent(t, string(out)).Targets
}

func serve(t *testing.T, config string, flags ...string) *service {
	needs.PerfEvents(t)
	dir, err := os.MkdirTemp("", "phased") // a socket's path must be short
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	s := &service{dir: dir}
	s.configure(t, config)
	s.start(t, flags...)
	return s
}

// install puts a program in the service's folder, where only this test can match it, and runs it.
func (s *service) install(t *testing.T, name, program string, orders ...string) *program {
	text, err := os.ReadFile(program)
	check(t, err)
	_ = os.Remove(s.path(name))
	check(t, os.WriteFile(s.path(name), text, 0o755))
	p := start(t, exec.Command(s.path(name)))
	p.do(orders...)
	return p
}

const oneTarget = "targets: [{name: app, match: {exe: DIR/app}}]\n"

func TestIDsOutliveRestartsAndRebuilds(t *testing.T) {
	s := serve(t, oneTarget)
	if status := s.status(t); len(status) != 1 || status[0].State != event.Waiting {
		t.Errorf("with no process, the status is %+v", status)
	}
	ids := map[string]int{}
	visit := func(program string, jobs ...string) {
		t.Helper()
		app := s.install(t, "app", program, "worker")
		for _, job := range jobs {
			app.do("job " + job)
			e := s.awaitPhase(job)
			if known := ids[job]; e.Target != "app" || known != 0 && known != e.Phase {
				t.Fatalf("%s was %d:\n%s", job, known, describe(s.events))
			}
			ids[job] = e.Phase
			eventually(t, "the phase is well known", func() bool { return s.status(t)[0].Samples > uint64(60*len(ids)) })
		}
		app.do("exit")
		s.await(event.Detach)
	}
	visit(compile(t, "target"), "alpha", "beta", "gamma")
	visit(compile(t, "target"), "gamma", "alpha")
	s.stop()
	s.start(t)
	visit(compile(t, "target"), "beta", "gamma")
	visit(compile(t, "rebuilt", "-O0", "-fpatchable-function-entry=200"), "gamma", "alpha", "beta")
	s.stop()

	check(t, os.WriteFile(s.path("state/app.phases.json"), []byte("{damaged"), 0o600))
	s.start(t)
	if aside, _ := filepath.Glob(s.path("state/*.damaged-*")); len(aside) != 1 || !strings.Contains(s.stderr.String(), "was moved to") {
		t.Errorf("the damaged state became %q, with %q", aside, s.stderr)
	}
}

func TestAttachKeepsIDsInAStateFolder(t *testing.T) {
	dir, trace := t.TempDir(), filepath.Join(t.TempDir(), "trace")
	target := startTarget(t, "worker", "job alpha")
	w := attach(t, target, "--state-dir", dir)
	w.awaitPhase("alpha")
	target.do("job beta")
	beta := w.awaitPhase("beta")
	w.stop()
	w = attach(t, target, "--state-dir", dir, "--record", trace)
	if again := w.awaitPhase("beta"); again.Phase != beta.Phase || again.Seen != 2 {
		t.Errorf("beta was %v, and is %v", beta, again)
	}
	w.stop()
	if replayed := watch(t, phased("replay", trace)).awaitPhase("beta"); replayed.Phase != beta.Phase {
		t.Errorf("the trace has beta as %v", replayed)
	}
}

const tuning = `rules:
  - when: {function: "bet?"}
    run: [sh, -c, 'echo "$PHASE_ACTION $PHASE_LABEL $(grep -c "CapEff:.0*$" /proc/self/status)" >> DIR/done']
    undo: [sh, -c, 'echo "$PHASE_ACTION $PHASE_EVENT" >> DIR/done']
`

func TestRulesAreUndoneHoweverThingsEnd(t *testing.T) {
	s := serve(t, oneTarget+tuning)
	want := ""
	expect := func(line string) {
		t.Helper()
		want += line + "\n"
		eventually(t, "the commands were "+want, func() bool { return s.read("done") == want })
	}
	app := s.install(t, "app", compile(t, "target"), "worker", "job beta")
	expect("run beta 1")
	app.do("job alpha")
	expect("undo phase_end")
	app.do("job beta")
	expect("run beta 1")
	s.stop()
	expect("undo phase_end")

	s.start(t)
	expect("run beta 1")
	check(t, s.cmd.Process.Kill())
	_ = s.cmd.Wait()
	app.do("exit")
	s.start(t, "--dry-run")
	s.install(t, "app", compile(t, "target"), "worker", "job beta")
	eventually(t, "the dry run is logged", func() bool { return strings.Contains(s.stderr.String(), "would run") })
	s.stop()
	s.configure(t, "")
	s.start(t)
	expect("undo phase_start")
}

func TestExecGetsEachPhase(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out file")
	target := startTarget(t, "worker", "job alpha")
	w := attach(t, target, "--exec", fmt.Sprintf(`sh -c 'cat >> "$0"; echo "$1" >> "$0"' %q '$HOME;*'`, out))
	w.awaitPhase("alpha")
	eventually(t, "the command ran", func() bool {
		text, _ := os.ReadFile(out)
		return strings.Contains(string(text), `"label":"alpha"`) && strings.HasSuffix(string(text), "\n$HOME;*\n")
	})
	w.stop()
}

func TestReloadDisturbsOnlyWhatChanged(t *testing.T) {
	s := serve(t, oneTarget)
	s.install(t, "app", compile(t, "target"), "worker", "job alpha")
	s.install(t, "other", compile(t, "target"), "worker", "job beta")
	s.awaitPhase("alpha")
	reload := func(config string) {
		s.configure(t, config)
		check(t, s.cmd.Process.Signal(syscall.SIGHUP))
	}
	reload("targets: [{nmae: app}]")
	eventually(t, "the fault is named", func() bool { return strings.Contains(s.stderr.String(), "phased.yaml:3: targets[0].nmae") })
	reload("targets: [{name: other, match: {exe: DIR/other}}, {name: app, match: {exe: DIR/app}}]")
	s.awaitPhase("beta")
	reload(oneTarget)
	if e := s.await(event.Detach); e.Target != "other" || e.Reason != "reload" || len(ofKind(s.events, event.Attach)) != 2 {
		t.Errorf("got:\n%s", describe(s.events))
	}
	s.stop()
}

func TestInstancesAreSampledApartAndShareIDs(t *testing.T) {
	s := serve(t, oneTarget)
	first := s.install(t, "app", compile(t, "target"), "worker", "job alpha")
	alpha := s.awaitPhase("alpha")
	first.do("job beta")
	s.awaitPhase("beta")
	second := start(t, exec.Command(s.path("app")))
	second.do("worker", "job alpha")
	if e := s.awaitPhase("alpha"); e.PID != second.Process.Pid || e.Phase != alpha.Phase {
		t.Errorf("got:\n%s", describe(s.events))
	}
	s.stop()
}

func TestWatchReconnectsAndTheLogSurvivesRotation(t *testing.T) {
	s := serve(t, oneTarget+"log: DIR/logs/events\n")
	app := s.install(t, "app", compile(t, "target"), "worker", "job alpha")
	w := watch(t, phased("watch", "--socket", s.path("socket"), "--target", "a*", "--event", "phase_start"))
	w.awaitPhase("alpha")
	check(t, os.Rename(s.path("logs/events"), s.path("logs/old")))
	app.do("job beta")
	w.awaitPhase("beta")
	eventually(t, "a new log is begun", func() bool { return strings.Contains(s.read("logs/events"), `"label":"beta"`) })
	check(t, s.cmd.Process.Kill())
	if gap := w.await(event.Gap); gap.Reason != "disconnected" {
		t.Errorf("got %v", gap)
	}
	_ = s.cmd.Wait()
	s.start(t)
	w.awaitPhase("beta")
	if len(ofKind(w.events, event.PhaseStart)) != len(w.events)-1 {
		t.Errorf("the filter let through:\n%s", describe(w.events))
	}
}

// hostile returns the target with alpha renamed to what would be trouble anywhere that it is not escaped.
func hostile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "hostile")
	check(t, exec.Command(needs.Program(t, "objcopy"), "--redefine-sym", "alpha=a\"\033[2J\377}\n", compile(t, "target"), path).Run())
	return path
}

func TestMetricsAndHealth(t *testing.T) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, free.Close())
	s := serve(t, oneTarget, "--metrics", free.Addr().String())
	get := func(path string) string {
		response, err := http.Get("http://" + free.Addr().String() + path)
		check(t, err)
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		check(t, err)
		return string(text)
	}
	s.install(t, "app", hostile(t), "worker", "job alpha")
	s.await(event.PhaseStart)
	if health := get("/healthz"); health != "ok\n" {
		t.Errorf("the health is %q", health)
	}
	for _, want := range []string{`phased_phase{target="app"} 1`, "phased_phase_seconds_total{function=\"a\\\"\033[2J?}\\n\",target=\"app\"}"} {
		if metrics := get("/metrics"); !strings.Contains(metrics, want) {
			t.Errorf("%q is not in:\n%s", want, metrics)
		}
	}
	table, err := phased("status", "--socket", s.path("socket"), "--format", "text").Output()
	if check(t, err); !strings.Contains(string(table), `a"\x1b[2J`) {
		t.Errorf("the status is %q", table)
	}
}

func TestSystemdIsToldOfEachStage(t *testing.T) {
	path := filepath.Join(t.TempDir(), "n")
	systemd, err := net.ListenPacket("unixgram", path)
	check(t, err)
	defer systemd.Close()
	t.Setenv("NOTIFY_SOCKET", path)
	t.Setenv("WATCHDOG_USEC", "300000")
	await := func(state string) {
		t.Helper()
		check(t, systemd.SetDeadline(time.Now().Add(waitLimit)))
		for message := make([]byte, 100); !strings.HasPrefix(string(message), state); {
			_, _, err := systemd.ReadFrom(message)
			check(t, err)
		}
	}
	s := serve(t, "")
	await("READY=1")
	await("WATCHDOG=1")
	check(t, s.cmd.Process.Signal(syscall.SIGHUP))
	await("RELOADING=1")
	await("READY=1")
	check(t, s.cmd.Process.Signal(syscall.SIGTERM))
	await("STOPPING=1")
	s.finish()
}

// ownCgroup makes a cgroup below this test's, in the unified hierarchy.
func ownCgroup(t *testing.T, name string) string {
	needs.Root(t)
	own, _ := os.ReadFile("/proc/self/cgroup")
	_, path, _ := strings.Cut(strings.TrimSpace(string(own)), "0::")
	for _, mount := range []string{"/sys/fs/cgroup/unified", "/sys/fs/cgroup"} {
		dir := filepath.Join(mount, path, name)
		if _, err := os.Stat(filepath.Join(mount, "cgroup.procs")); err == nil && os.Mkdir(dir, 0o755) == nil {
			t.Cleanup(func() { eventually(t, "the cgroup is removed", func() bool { return os.Remove(dir) == nil }) })
			return dir
		}
	}
	needs.Missing(t, "needs a cgroup v2 hierarchy that can be written to")
	return ""
}

func TestUnitAndCgroupTakeInUnrelatedProcesses(t *testing.T) {
	id := fmt.Sprintf("%012x%052d", os.Getpid(), 0)
	cgroup := ownCgroup(t, "docker-"+id+".scope")
	join := func(orders ...string) *program {
		p := startTarget(t)
		check(t, os.WriteFile(filepath.Join(cgroup, "cgroup.procs"), []byte(p.pid()), 0))
		p.do(append([]string{"exec " + compile(t, "target")}, orders...)...)
		return p
	}
	first := join("worker", "job alpha")
	byUnit, byCgroup := watch(t, phased("attach", "--unit", filepath.Base(cgroup))), watch(t, phased("attach", "--cgroup", cgroup))
	for _, w := range []*reporter{byUnit, byCgroup} {
		if e := w.awaitPhase("alpha"); e.Container != id[:12] {
			t.Errorf("the container is %q", e.Container)
		}
	}
	first.do("job rest")
	second := join("worker", "job beta")
	byUnit.awaitPhase("beta")
	byCgroup.awaitPhase("beta")
	first.do("exit")
	second.do("exit")
	if events := byUnit.finish(); len(ofKind(events, event.Attach)) != 1 {
		t.Errorf("got:\n%s", describe(events))
	}
}

func TestAttachByName(t *testing.T) {
	needs.PerfEvents(t)
	name := fmt.Sprint("t", os.Getpid(), "-with-a-long-name")
	start(t, exec.Command(compile(t, name))).do("worker", "job gamma")
	w := watch(t, phased("attach", "--name", name))
	if e := w.awaitPhase("gamma"); e.Target != name {
		t.Errorf("got %v", e)
	}
	w.stop()
}

func TestRulesMatchCallersAndThreads(t *testing.T) {
	s := serve(t, oneTarget+`rules:
  - {when: {function: lightly}, run: [sh, -c, 'echo caller >> DIR/done']}
  - {when: {thread: "compact-*"}, run: [sh, -c, 'echo thread >> DIR/done']}
`)
	app := s.install(t, "app", compile(t, "target"), "worker", "job alpha")
	s.awaitPhase("alpha")
	app.do("pause 0", "job lightly beta")
	eventually(t, "the caller's rule runs", func() bool { return s.read("done") == "caller\n" })
	app.do("job rest", "worker compact-1 gamma")
	eventually(t, "the thread's rule runs", func() bool { return s.read("done") == "caller\nthread\n" })
	s.stop()
}
