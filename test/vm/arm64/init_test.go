//go:build vm

// Package arm64 is the first process of an arm64 guest that holds nothing but phased and the workload.
package arm64

import (
	"bytes"
	"encoding/json"
	"log"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"phased/event"
)

func TestMain(m *testing.M) {
	if os.Getpid() != 1 {
		log.Fatal("these tests change the machine: run them with `make test-vm`")
	}
	for folder, kind := range map[string]string{"/proc": "proc", "/sys": "sysfs", "/dev": "devtmpfs"} {
		_ = os.Mkdir(folder, 0o755) // mounting fails without it
		if err := syscall.Mount(kind, folder, kind, 0, ""); err != nil {
			log.Fatal(err)
		}
	}
	if err := os.WriteFile("/proc/sys/kernel/perf_event_paranoid", []byte("2"), 0); err != nil {
		log.Fatal(err)
	}
	m.Run()
	log.Print(syscall.Reboot(syscall.LINUX_REBOOT_CMD_POWER_OFF))
}

func TestPhasesAreFoundAndKnownAgain(t *testing.T) {
	for transport, user := range map[string]uint32{"bpf": 0, "perf": 65534} {
		cmd := exec.Command("/phased", "run", "--rate", "500", "--min-phase", "500ms", "--", "/workload", "-tasks", "sort,match", "-each", "3s", "-rounds", "2")
		var lines bytes.Buffer
		cmd.Stderr, cmd.SysProcAttr = &lines, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
		if err := cmd.Run(); err != nil {
			t.Fatalf("%v: %s", err, &lines)
		}
		used, returned := "", map[string]bool{}
		for line := range bytes.Lines(lines.Bytes()) {
			var e event.Event
			if err := json.Unmarshal(line, &e); err != nil {
				t.Fatalf("%v: %s", err, line)
			}
			if e.Kind == event.Attach {
				used = e.Transport
			} else if e.Kind == event.PhaseStart && e.Seen > 1 {
				library, _, _ := strings.Cut(e.Top[0].Function, ".")
				returned[library] = true
			}
		}
		if used != transport || !returned["slices"] || !returned["regexp"] {
			t.Errorf("with %s:\n%s", transport, &lines)
		}
	}
}
