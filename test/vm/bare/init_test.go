//go:build vm

// Package bare is the first process of a guest that has no disk, and holds nothing but phased and its targets.
package bare

import (
	"bufio"
	"cmp"
	"encoding/json"
	"log"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"phased/event"

	"golang.org/x/sys/unix"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[0] == "/init" && os.Getpid() != 1 {
		log.Fatal(execOnCPU1(os.Args[1], os.Args[2:]))
	}
	if os.Getpid() != 1 {
		log.Fatal("these tests change the machine: run them with `make test-vm`")
	}
	if unix.Access("/proc/self", unix.F_OK) != nil {
		log.Fatal(mountAndRestart())
	}
	if err := os.WriteFile("/proc/sys/kernel/perf_event_paranoid", []byte("2"), 0); err != nil {
		log.Fatal(err)
	}
	os.Args = append(os.Args, "-test.run="+os.Getenv("VM_TESTS"))
	m.Run()
	log.Print(syscall.Reboot(syscall.LINUX_REBOOT_CMD_POWER_OFF))
}

// mountAndRestart starts the program again, since the BPF library looks at /proc once, as it is initialized.
func mountAndRestart() error {
	for folder, kind := range map[string]string{"/proc": "proc", "/sys": "sysfs", "/dev": "devtmpfs"} {
		_ = os.Mkdir(folder, 0o755) // mounting fails without it
		if err := syscall.Mount(kind, folder, kind, 0, ""); err != nil {
			return err
		}
	}
	return syscall.Exec("/init", os.Args, os.Environ())
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// observe runs a command under phased as a user, and calls attached once it is being sampled.
func observe(t *testing.T, user uint32, attached func(phased *os.Process), command ...string) (events []event.Event) {
	cmd := exec.Command("/phased", append([]string{"run", "--rate", "500", "--min-phase", "500ms", "--"}, command...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
	out, err := cmd.StderrPipe()
	check(t, err)
	check(t, cmd.Start())
	for lines := bufio.NewScanner(out); lines.Scan(); {
		var e event.Event
		if err := json.Unmarshal(lines.Bytes(), &e); err != nil {
			t.Errorf("%v: %s", err, lines.Text())
		}
		if events = append(events, e); e.Kind == event.Attach {
			attached(cmd.Process)
		}
	}
	check(t, cmd.Wait())
	t.Cleanup(func() {
		for _, e := range events {
			if t.Failed() {
				t.Log(e)
			}
		}
	})
	return events
}

// expectTasks checks that each task of the workload was seen so many times.
func expectTasks(t *testing.T, events []event.Event, times int) {
	t.Helper()
	for _, library := range []string{"slices.", "regexp."} {
		if !slices.ContainsFunc(events, func(e event.Event) bool { return e.Seen >= times && strings.HasPrefix(e.Top[0].Function, library) }) {
			t.Errorf("no phase in %s was seen %d times", library, times)
		}
	}
}

func TestPhasesAreFoundAndKnownAgain(t *testing.T) {
	for transport, user := range map[string]uint32{"bpf": 0, "perf": 65534} {
		events := observe(t, user, func(*os.Process) {}, "/workload", "-tasks", "sort,match", "-each", "3s", "-rounds", "2")
		expectTasks(t, events, 2)
		looksAhead := transport == "bpf" && runtime.GOARCH == "amd64"
		if last := events[len(events)-1]; events[0].Transport != transport || looksAhead != (last.Words > 2*last.Samples) {
			t.Errorf("want the transport %s, and look-ahead: %v", transport, looksAhead)
		}
	}
}

// interrupt disturbs the machine while phased is stopped. The workload then starts, on CPU 1.
func interrupt(t *testing.T, reason string, disturb func()) {
	const gate = "/gate"
	defer os.Remove(gate)
	events := observe(t, 0, func(phased *os.Process) {
		check(t, phased.Signal(syscall.SIGSTOP))
		disturb()
		check(t, phased.Signal(syscall.SIGCONT))
		time.Sleep(2 * time.Second)
		check(t, os.WriteFile(gate, nil, 0o600))
	}, "/init", gate, "/workload", "-tasks", "sort,match", "-each", "3s", "-rounds", "1")
	expectTasks(t, events, 1)
	if !slices.ContainsFunc(events, func(e event.Event) bool { return e.Kind == event.Gap && e.Reason == reason }) {
		t.Errorf("want a gap that says %s", reason)
	}
}

// execOnCPU1 waits until a file exists, and then runs a command.
func execOnCPU1(gate string, command []string) error {
	runtime.LockOSThread()
	var one unix.CPUSet
	one.Set(1)
	for unix.Access(gate, unix.F_OK) != nil {
		time.Sleep(100 * time.Millisecond)
	}
	return cmp.Or(unix.SchedSetaffinity(0, &one), syscall.Exec(command[0], command, nil))
}

func TestCPUComesBackAtOnce(t *testing.T) {
	interrupt(t, "cpu hotplug", func() {
		check(t, os.WriteFile("/sys/devices/system/cpu/cpu1/online", []byte("0"), 0))
		check(t, os.WriteFile("/sys/devices/system/cpu/cpu1/online", []byte("1"), 0))
	})
}

func TestSuspend(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the emulated machine cannot suspend")
	}
	interrupt(t, "suspended", func() {
		check(t, os.WriteFile("/sys/class/rtc/rtc0/wakealarm", []byte("+4"), 0))
		check(t, os.WriteFile("/sys/power/state", []byte("mem"), 0))
	})
}
