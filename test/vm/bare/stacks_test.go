//go:build vm

package bare

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"phased/test/chains"
)

func TestStacksAreWhole(t *testing.T) {
	// The default from Linux 5.16. The older one leaves an ordinary user's ring room for only 15 samples.
	check(t, unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{Cur: 8 << 20, Max: 8 << 20}))
	check(t, os.Mkdir("/traces", 0))
	check(t, os.Chmod("/traces", 0o777))
	for name, program := range map[string]chains.Program{"freestanding": chains.Freestanding, "go": chains.Go} {
		for way, user := range map[chains.Way]uint32{chains.BPF: 0, chains.PerfCopy: 65534} {
			const path = "/traces/trace"
			cmd := exec.Command("/phased", "record", "-o", path, "--rate", "100", "--", "/"+name, "2s")
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			t.Logf("%s, as user %d", name, user)
			stacks := chains.Read(t, path)
			if program.Check(t, stacks, way); way == chains.BPF {
				program.CheckKernel(t, stacks)
			}
			check(t, os.Remove(path))
		}
	}
}

// A pipe in core_pattern gets a core whatever the limit on their size.
func TestNoCoreGoesToAPipe(t *testing.T) {
	check(t, os.WriteFile("/proc/sys/kernel/core_pattern", []byte("|/freestanding"), 0))
	cmd := exec.Command("/phased", "attach", "-p", "1")
	cmd.Env = []string{"GOTRACEBACK=crash"}
	out, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	_, err = out.Read(make([]byte, 1))
	check(t, err)
	check(t, cmd.Process.Signal(syscall.SIGABRT))
	_ = cmd.Wait()
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); !status.Signaled() || status.CoreDump() {
		t.Errorf("it ended with %v", cmd.ProcessState)
	}
}
