package rules

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"phased/event"
	"phased/internal/printable"
)

// dropPrivilege makes sure that the commands which this goroutine starts have no capabilities. They
// belong to a thread, so the goroutine keeps its thread, and the rest of phased keeps its powers.
func dropPrivilege() error {
	runtime.LockOSThread()
	var none [2]unix.CapUserData
	err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
	if err == nil && os.Geteuid() == 0 { // or exec would give root all of them again
		err = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	}
	if err != nil {
		return fmt.Errorf("not run, since capabilities cannot be dropped: %w", err)
	}
	return nil
}

func (t *task) execute(isUndo bool) error {
	e := t.Event
	e.V = event.Version
	input, err := json.Marshal(e)
	if err != nil {
		return err
	}
	timeout := cmp.Or(t.Timeout, DefaultTimeout)
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, t.Command[0], t.Command[1:]...)
	// Standard output may be the stream of events.
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(append(input, '\n')), os.Stderr, os.Stderr
	cmd.Env, cmd.WaitDelay = environment(&e, isUndo), time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err = cmd.Run(); errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("killed after %v: make it quicker, or raise the rule's timeout", timeout)
	}
	return err
}

func environment(e *event.Event, isUndo bool) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "NOTIFY_SOCKET=") || strings.HasPrefix(entry, "WATCHDOG_")
	})
	action, function := "run", ""
	if isUndo {
		action = "undo"
	}
	if len(e.Top) > 0 {
		function = e.Top[0].Function
	}
	for name, value := range map[string]string{
		"ACTION": action, "EVENT": string(e.Kind), "TARGET": e.Target, "PID": strconv.Itoa(e.PID), "CONTAINER": e.Container, "POD": e.Pod,
		"ID": strconv.Itoa(e.Phase), "LABEL": e.Label, "FUNCTION": function, "PREVIOUS": strconv.Itoa(e.Previous),
	} {
		env = append(env, "PHASE_"+name+"="+printable.Text(value))
	}
	return env
}
