package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"phased/event"
	"phased/test/needs"
)

func TestTargetInAContainer(t *testing.T) {
	root, whole := openFolder(t), compile(t, "static", "-static", "-Wl,--build-id=0x12345678")
	tool(t, "objcopy", "--strip-all", whole, root+"/app")
	put(t, root+"/usr/lib/debug/.build-id/12/345678.debug", contents(t, whole))
	target := contain(t, root)
	target.do("worker", "job alpha")
	w := attach(t, target, fastRate)
	w.expectPhase("alpha", "app")
	target.do("job children beta")
	w.expectPhase("beta", "app")
	w.stop()
}

// inPIDNamespace returns a command that runs a program as the first process of a PID namespace.
func inPIDNamespace(t *testing.T, args ...string) *exec.Cmd {
	needs.Root(t)
	return exec.Command(needs.Program(t, "unshare"), append([]string{"--pid", "--kill-child"}, args...)...)
}

func TestPhasedInAContainer(t *testing.T) {
	cmd := inPIDNamespace(t, "--mount-proc", phased().Path, "run", fastRate, "-o", "-", "sh", "-c", `"$0" >/dev/null`, compile(t, "target"))
	orders, err := cmd.StdinPipe()
	check(t, err)
	w := watch(t, cmd)
	_, err = fmt.Fprint(orders, "worker\njob alpha\n")
	check(t, err)
	w.expectPhase("alpha", "target")
	check(t, orders.Close())
	if first := w.finish()[0]; first.Transport != "bpf" {
		t.Errorf("got %v", first)
	}
}

// Its pids would mean other processes there.
func TestProcOfAnotherNamespaceIsRefused(t *testing.T) {
	expectRefusal(t, inPIDNamespace(t, phased().Path, "run", "true"), "/proc", "PID namespace")
}

func TestReusedPIDIsNotFollowed(t *testing.T) {
	for transport, uid := range map[string]string{"bpf": "0", "perf": strconv.Itoa(nobody)} {
		t.Run(transport, func(t *testing.T) {
			parent := start(t, inPIDNamespace(t, "--mount-proc", compile(t, "target")))
			parent.do("pid 500 alpha")
			namespaces := "/proc/" + parent.pid() + "/ns/"
			w := watch(t, exec.Command(needs.Program(t, "nsenter"), "--pid="+namespaces+"pid_for_children", "--mount="+namespaces+"mnt",
				"--setuid", uid, "--setgid", uid, phased().Path, "attach", "-p", "500", fastRate))
			w.expectPhase("alpha", "target")
			parent.do("pid 500 beta")
			events := w.finish()
			if events[0].Transport != transport || events[len(events)-1].Reason != "exited" || strings.Contains(describe(events), "beta") {
				t.Errorf("got:\n%s", describe(events))
			}
		})
	}
}

func TestChildrenThatExecAsInABuild(t *testing.T) {
	first, second := compile(t, "other", "-Dalpha=other_alpha"), compile(t, "linker", "-Dalpha=link_objects")
	eachUser(t, func(t *testing.T, as user) {
		target := start(t, as(exec.Command(compile(t, "target"))))
		target.do("worker", "worker", "build "+first)
		w := as.attach(t, target)
		w.expectPhase("other_alpha", "other")
		target.do("build " + second)
		w.expectPhase("link_objects", "linker")
		w.stop()
	})
}

// Without BPF each thread takes a descriptor for each CPU, and twice that while they are renewed.
func TestManyThreadsAndChurnWithoutPrivilege(t *testing.T) {
	needs.PerfEvents(t)
	const threads = 2000
	bound := 2*(threads+100)*(runtime.NumCPU()+1) + 100
	var limit unix.Rlimit
	if check(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)); limit.Max < uint64(bound) {
		needs.Missing(t, fmt.Sprintf("needs `ulimit -Hn` of %d", bound))
	}
	target := start(t, unprivileged(exec.Command(compile(t, "target"))))
	target.do(fmt.Sprint("sleepers ", threads), "worker", "job threads alpha")
	w := user(unprivileged).attach(t, target)
	for _, job := range []string{"alpha", "beta", "alpha"} {
		target.do("job threads " + job)
		w.expectPhase(job, "target")
		open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", w.cmd.Process.Pid))
		if check(t, err); len(open) > bound {
			t.Fatalf("%d descriptors are open", len(open))
		}
	}
	w.stopWithinMemory()
}

func TestZombieIsExplained(t *testing.T) {
	needs.PerfEvents(t)
	target := startTarget(t, "exit")
	check(t, unix.Waitid(unix.P_PID, target.Process.Pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil))
	expectRefusal(t, phased("attach", "-p", target.pid()), "zombie")
}

func TestKernelThreadIsExplained(t *testing.T) {
	needs.PerfEvents(t)
	if name, _ := os.ReadFile("/proc/2/comm"); string(name) != "kthreadd\n" {
		needs.Missing(t, "needs the host's PID namespace")
	}
	expectRefusal(t, phased("attach", "-p", "2", "--duration", "1ms"), "kernel thread")
}

func TestStalledPipeDoesNotStallSampling(t *testing.T) {
	needs.PerfEvents(t)
	out, in, err := os.Pipe()
	check(t, err)
	defer out.Close()
	size, err := unix.FcntlInt(in.Fd(), unix.F_GETPIPE_SZ, 0)
	check(t, err)
	_, err = in.Write(make([]byte, size))
	check(t, err)

	target, socket := startTarget(t, "worker", "job alpha"), filepath.Join(openFolder(t), "s")
	cmd := phased("attach", "-p", target.pid(), fastRate, "-o", "-", "--socket", socket)
	cmd.Stdout = in
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	check(t, in.Close())
	var conn net.Conn
	eventually(t, "the socket answers", func() bool {
		conn, err = net.Dial("unix", socket)
		return err == nil
	})
	defer conn.Close()
	client := follow(t, conn)
	client.awaitPhase("alpha")
	target.do("job beta")
	client.awaitPhase("beta")

	_, err = io.CopyN(io.Discard, out, int64(size))
	check(t, err)
	late := follow(t, out)
	late.awaitPhase("alpha")
	late.awaitPhase("beta")
	check(t, cmd.Process.Signal(syscall.SIGINT))
	late.await(event.Detach)
	check(t, cmd.Wait())
}
