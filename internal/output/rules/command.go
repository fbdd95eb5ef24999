package rules

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"phased/event"
)

// execute runs the task's command under a supervisor, and waits for the command to end.
func (t *task) execute(isUndo bool, undoLog *undoLog) outcome {
	e := t.Event
	e.V = event.Version
	request := request{Command: t.Command, Timeout: cmp.Or(t.Timeout, DefaultTimeout), Event: e, IsUndo: isUndo}
	var lock, undos *os.File
	if undoLog != nil {
		lock, request.HasLock = undoLog.running, true
		if undos, request.SettleAt = undoLog.locate(t); undos != nil {
			defer undos.Close()
		}
	}
	result, err := request.delegate(lock, undos)
	if err != nil {
		return outcome{Failure: fmt.Sprint("its supervisor failed: ", err), Unfinished: !isSettled(undos, request.SettleAt)}
	}
	return result
}

// delegate starts a supervisor, sends it the request, and waits for the outcome.
func (r *request) delegate(lock, undos *os.File) (result outcome, err error) {
	text, err := json.Marshal(r)
	if err != nil {
		return result, err
	}
	supervisor := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{supervisorName},
		Stdin: bytes.NewReader(text), Stderr: os.Stderr, ExtraFiles: []*os.File{lock, undos},
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true}, // out of reach of Ctrl-C
	}
	report, err := supervisor.StdoutPipe()
	if err == nil {
		err = supervisor.Start()
	}
	if err != nil {
		return result, err
	}
	if err := json.NewDecoder(report).Decode(&result); err != nil {
		return result, cmp.Or(supervisor.Wait(), err)
	}
	go func() { _ = supervisor.Wait() }() // the supervisor lives on while a background process holds the command's output
	return result, nil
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
		env = append(env, "PHASE_"+name+"="+event.Printable(value))
	}
	return env
}
