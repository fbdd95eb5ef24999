package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"phased/test/needs"
)

// launchers calls test with each command line that runs a command, and the file that it writes.
func launchers(t *testing.T, test func(t *testing.T, launcher []string, output string)) {
	needs.PerfEvents(t)
	program := filepath.Join(bin, "phased-with-entry")
	if _, err := os.Stat(program); err != nil {
		t.Setenv("CGO_ENABLED", "0")
		tool(t, "go", "build", "-ldflags=-s -w -E phased/internal/proc/launch.entry", "-o", program, ".")
	}
	for _, words := range []string{"run", "record --exact --force"} {
		t.Run(words, func(t *testing.T) {
			if words != "run" && runtime.GOARCH != "amd64" {
				t.Skip("single-stepping works only on x86-64")
			}
			output := filepath.Join(t.TempDir(), "output")
			test(t, slices.Clip(slices.Concat([]string{program}, strings.Fields(words), []string{"-o", output, "--"})), output)
		})
	}
}

func isExact(launcher []string) bool { return slices.Contains(launcher, "--exact") }

// brief stops the stepping of a command that would take too long.
func brief(launcher []string) []string {
	if !isExact(launcher) {
		return launcher
	}
	return slices.Clip(slices.Insert(slices.Clone(launcher), 2, "--duration=10ms"))
}

func commandOf(words ...[]string) *exec.Cmd {
	line := slices.Concat(words...)
	return exec.Command(line[0], line[1:]...)
}

func TestCommandInheritsWhatTheCallerGave(t *testing.T) {
	script := filepath.Join(t.TempDir(), "script")
	check(t, os.WriteFile(script, []byte(`echo "$0" "$@"`), 0o755))
	signals := []string{"grep", "-E", "^Sig(Ign|Blk)", "/proc/self/status"}
	shell := func(setUp string) []string { return []string{"sh", "-c", setUp + `; exec "$@"`, "sh"} }
	streams := []string{"sh", "-c", `for n in 0 1 2 3 4 5 6 7 8 9; do [ -e /proc/self/fd/$n ] && echo $n >&7; done; true`}
	launchers(t, func(t *testing.T, launcher []string, _ string) {
		for name, c := range map[string]struct{ caller, command []string }{
			"no signal":       {[]string{"env", "--default-signal"}, signals},
			"ignored signals": {[]string{"env", "--ignore-signal", "--default-signal=TRAP"}, signals},
			"blocked signals": {[]string{"env", "--block-signal=HUP,INT,QUIT,SEGV,USR1,TERM,CHLD,URG,PROF,RTMIN,RTMAX"}, signals},
			"limits":          {shell("ulimit -Sn 200; ulimit -Sl 64"), []string{"cat", "/proc/self/limits"}},
			"umask":           {shell("umask 051"), []string{"sh", "-c", "umask"}},
			"environment":     {[]string{"env", "-i", "B=two\nlines", "A="}, []string{"env"}},
			"arguments":       {[]string{"env"}, []string{"cat", "/proc/self/cmdline"}},
			"descriptors":     {shell("exec 7>&1 4</dev/null"), streams},
			"closed streams":  {shell("exec 7>&1 <&- >&- 2>&-"), streams},
			"no #! line":      {[]string{"env"}, []string{script, "a b"}},
		} {
			want, err := commandOf(c.caller, c.command).Output()
			check(t, err)
			if got, err := commandOf(c.caller, brief(launcher), c.command).Output(); err != nil || string(got) != string(want) {
				t.Errorf("%s: %v: got %q, want %q", name, err, got, want)
			}
		}
	})
}

// A job is phased with a command whose output is being read.
type job struct {
	*exec.Cmd
	t       *testing.T
	lines   *bufio.Scanner
	command int // its pid, which it prints first
}

func startJob(t *testing.T, cmd *exec.Cmd) *job {
	t.Helper()
	out, in, err := os.Pipe()
	check(t, err)
	if cmd.Stdout = in; cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	}
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_, _ = cmd.Wait(), out.Close()
	})
	check(t, in.Close())
	check(t, out.SetDeadline(time.Now().Add(4*waitLimit)))
	j := &job{Cmd: cmd, t: t, lines: bufio.NewScanner(out)}
	j.lines.Scan()
	j.command, err = strconv.Atoi(j.lines.Text())
	check(t, err)
	return j
}

func (j *job) expect(signal syscall.Signal, value int) {
	j.t.Helper()
	if want := fmt.Sprint(int(signal), value); !j.lines.Scan() || j.lines.Text() != want {
		j.t.Fatalf("the command reported %q, want %q", j.lines.Text(), want)
	}
}

// expectOnly checks what the command gets, up to a last signal that is passed on after any duplicate.
func (j *job) expectOnly(signals ...syscall.Signal) {
	j.t.Helper()
	for _, signal := range signals {
		j.expect(signal, 0)
	}
	const last = syscall.Signal(63)
	info := struct {
		signo, _, code, _, _, _, value int32
		_                              [100]byte
	}{signo: int32(last), code: -1, value: 7}
	pidfd, err := unix.PidfdOpen(j.Process.Pid, 0)
	check(j.t, err)
	defer unix.Close(pidfd)
	check(j.t, unix.PidfdSendSignal(pidfd, last, (*unix.Siginfo)(unsafe.Pointer(&info)), 0))
	j.expect(last, 7)
}

func signalCounter(t *testing.T) []string {
	path := filepath.Join(bin, "signals")
	if _, err := os.Stat(path); err != nil {
		tool(t, "cc", "-static", "-o", path, "testdata/signals.c")
	}
	return []string{path}
}

func TestEachSignalReachesTheCommandOnce(t *testing.T) {
	launchers(t, func(t *testing.T, launcher []string, _ string) {
		j := startJob(t, commandOf([]string{"env", "--ignore-signal=HUP", "--block-signal=USR1"}, launcher, signalCounter(t)))
		for _, to := range []int{j.Process.Pid, -j.Process.Pid} {
			for signal := syscall.Signal(1); signal <= 64; signal++ {
				// Stepping takes SIGTRAP out of the command's mask.
				if signal == syscall.SIGKILL || signal == syscall.SIGSTOP || signal == syscall.SIGTRAP && isExact(launcher) {
					continue
				}
				if signal > 36 && signal < 64 || isExact(launcher) && signal%4 != 2 {
					continue // for speed
				}
				check(t, syscall.Kill(to, signal))
				j.expectOnly(signal)
			}
		}
		const realTime = syscall.Signal(40)
		for range 25 {
			check(t, syscall.Kill(j.Process.Pid, realTime))
			check(t, syscall.Kill(-j.Process.Pid, realTime))
		}
		j.expectOnly(slices.Repeat([]syscall.Signal{realTime}, 50)...)
	})
}

func TestTerminalSignalsReachTheCommandOnce(t *testing.T) {
	launchers(t, func(t *testing.T, launcher []string, _ string) {
		keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
		check(t, err)
		check(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
		number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
		check(t, err)
		terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
		check(t, err)
		defer terminal.Close()
		cmd := commandOf(launcher, signalCounter(t))
		cmd.Stdin, cmd.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
		j := startJob(t, cmd)
		for key, signal := range map[byte]syscall.Signal{3: syscall.SIGINT, 26: syscall.SIGTSTP, 28: syscall.SIGQUIT} {
			_, err := keyboard.Write([]byte{key})
			check(t, err)
			j.expectOnly(signal)
		}
		check(t, j.Process.Signal(syscall.SIGINT))
		j.expectOnly(syscall.SIGINT)
		check(t, keyboard.Close()) // only the session's leader is told
		j.expectOnly(syscall.SIGHUP, syscall.SIGCONT)
	})
}

func TestJobControl(t *testing.T) {
	catchesStop := func(pid int) bool {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		check(t, err)
		_, rest, _ := strings.Cut(string(status), "SigCgt:")
		caught, err := strconv.ParseUint(strings.Fields(rest)[0], 16, 64)
		check(t, err)
		return caught&(1<<(syscall.SIGTSTP-1)) != 0
	}
	stopped := func(pid int) bool {
		process, err := procfs.NewProc(pid)
		check(t, err)
		stat, err := process.Stat()
		check(t, err)
		return strings.EqualFold(stat.State, "T")
	}
	launchers(t, func(t *testing.T, launcher []string, _ string) {
		j := startJob(t, commandOf([]string{"env", "--default-signal"}, brief(launcher), []string{"sh", "-c", "echo $$; exec sleep 600"}))
		pid := j.Process.Pid
		for _, to := range [][2]int{{-pid, -pid}, {pid, pid}, {-pid, j.command}, {j.command, j.command}} {
			check(t, syscall.Kill(to[0], syscall.SIGTSTP))
			eventually(t, "both stop", func() bool { return stopped(pid) && stopped(j.command) })
			check(t, syscall.Kill(to[1], syscall.SIGCONT))
			eventually(t, "both go on", func() bool { return !stopped(pid) && !stopped(j.command) && catchesStop(pid) })
		}
	})
}

func TestPhasedDiesAsTheCommandDid(t *testing.T) {
	launchers(t, func(t *testing.T, launcher []string, _ string) {
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGKILL, syscall.SIGSEGV, syscall.SIGPIPE, 34} {
			cmd := commandOf([]string{"sh", "-c", `ulimit -Sc "$(ulimit -Hc)"; exec env --default-signal "$@"`, "sh"}, brief(launcher),
				[]string{"sh", "-c", fmt.Sprintf("ulimit -c 0; kill -%d $$", signal)})
			cmd.Dir = t.TempDir()
			out, _ := cmd.CombinedOutput()
			status := cmd.ProcessState.Sys().(syscall.WaitStatus)
			if status.Signal() != signal || status.CoreDump() || strings.Contains(string(out), "goroutine") {
				t.Errorf("%v: phased ended with %v: %s", signal, cmd.ProcessState, out)
			}
		}
	})
}

func TestChildrenThatAreLeftRunning(t *testing.T) {
	launchers(t, func(t *testing.T, launcher []string, output string) {
		program := filepath.Join(t.TempDir(), "leave")
		build := exec.Command(needs.Program(t, "cc"), "-static", "-o", program, "-xc", "-")
		build.Stdin = strings.NewReader(`#include <unistd.h>
			int main(int n, char **v) { if (n > 1 && !fork()) { close(1); close(2); read(0, v, 1); } return 3; }`)
		check(t, build.Run())
		for reason, command := range map[string][]string{"exited": {program}, "left_running": {program, "child"}} {
			input, held, err := os.Pipe()
			check(t, err)
			cmd := commandOf(launcher, command)
			cmd.Stdin = input
			if _, err := cmd.Output(); cmd.ProcessState.ExitCode() != 3 {
				t.Errorf("%s: %v", reason, err)
			}
			_, _ = input.Close(), held.Close()
			events := exec.Command("cat", output)
			if isExact(launcher) {
				events = phased("replay", output)
			}
			text, err := events.Output()
			check(t, err)
			lines := strings.Split(strings.TrimSpace(string(text)), "\n")
			if last := parseEvent(t, lines[len(lines)-1]); last.Reason != reason {
				t.Errorf("the last event is %v, want the reason %s", last, reason)
			}
		}
	})
}

func TestCommandOutlivesTheReaderAndPhased(t *testing.T) {
	needs.PerfEvents(t)
	events, stderr, err := os.Pipe()
	check(t, err)
	check(t, events.Close())
	cmd := phased(append([]string{"run"}, signalCounter(t)...)...)
	cmd.Stderr = stderr
	j := startJob(t, cmd)
	check(t, stderr.Close())
	j.expectOnly()
	check(t, j.Process.Kill())
	_ = j.Wait()
	check(t, syscall.Kill(j.command, syscall.SIGUSR1))
	j.expect(syscall.SIGUSR1, 0)
}
