package runtimes

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"phased/test/needs"
	"phased/test/testbed"
)

// A rig runs programs on one installation of a runtime. Its folder has phased and a copy of testdata.
type rig struct {
	bed  *testbed.Bed
	path string
	user *syscall.Credential // of the program and of phased; nil is the test's own
}

// eachInstallation runs a test on the runtime that is on the PATH, and on each under PHASED_RUNTIMES.
func eachInstallation(t *testing.T, name string, test func(*testing.T, rig)) {
	needs.PerfEvents(t)
	paths := map[string]string{"path": needs.Program(t, name)}
	for _, prefix := range filepath.SplitList(os.Getenv("PHASED_RUNTIMES")) {
		if path, err := exec.LookPath(filepath.Join(prefix, "bin", name)); err == nil {
			paths[filepath.Base(prefix)] = path
		}
	}
	bed, err := testbed.New()
	check(t, err)
	t.Cleanup(func() { _ = bed.Close() })
	check(t, os.CopyFS(bed.Path("testdata"), os.DirFS("testdata")))
	check(t, os.Chmod(bed.Path(""), 0o777))
	for name, path := range paths {
		t.Run(name, func(t *testing.T) { test(t, rig{bed: bed, path: path}) })
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *rig) dropPrivilege() {
	if os.Geteuid() == 0 {
		r.user = &syscall.Credential{Uid: 65534, Gid: 65534}
	}
}

func skipUnderYama(t *testing.T) {
	if scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope"); len(scope) > 0 && scope[0] != '0' {
		t.Skip("Yama keeps an ordinary user from reading a process's memory")
	}
}

// run returns a command's output.
func (r rig) run(t *testing.T, program string, args ...string) []byte {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Stderr, cmd.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Credential: r.user}
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", cmd, err)
	}
	return out
}

// start runs the runtime until the test ends, and returns its pid and its first line.
func (r rig) start(t *testing.T, args ...string) (int, string) {
	t.Helper()
	program := exec.Command(r.path, args...)
	program.Stderr, program.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Credential: r.user, Setpgid: true, Pdeathsig: syscall.SIGKILL}
	output, err := program.StdoutPipe()
	check(t, err)
	if err = program.Start(); r.user != nil && os.IsPermission(err) {
		t.Skip("other users cannot run this installation")
	}
	check(t, err)
	t.Cleanup(func() { _, _ = syscall.Kill(-program.Process.Pid, syscall.SIGTERM), program.Wait() })
	lines := bufio.NewScanner(output)
	if !lines.Scan() {
		t.Fatal("the program did not start")
	}
	return program.Process.Pid, lines.Text()
}

// attach records a process that is already running, and returns the trace's path.
func (r rig) attach(t *testing.T, pid int, rate, duration string) string {
	t.Helper()
	trace := r.bed.Path(strconv.Itoa(pid))
	r.run(t, r.bed.Path("phased"), "record", "-o", trace, "--rate", rate, "--duration", duration, "-p", strconv.Itoa(pid))
	return trace
}
