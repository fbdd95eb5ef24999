package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"phased/test/testbed"
)

// tuning is the daemon's whole configuration. It lowers the service's weight while the service compacts.
const tuning = `
targets:
  - name: service
    match: {pid: %[1]d}
rules:
  - when: {function: main.compact}
    run: [sh, -c, "echo %[3]d > %[2]s"]
    undo: [sh, -c, "echo %[4]d > %[2]s"]
`

type experiment struct {
	bed    *testbed.Bed
	groups *cgroups
}

// run lets the service and the job compete once, with the service starting at the given weight.
func (x experiment) run(weight int, tuned bool) (ofService, ofJob score, err error) {
	service, err := x.start("service", weight)
	if err != nil {
		return ofService, ofJob, err
	}
	job, err := x.start("job", jobWeight)
	if err != nil {
		return ofService, ofJob, err
	}
	if tuned {
		config := fmt.Sprintf(tuning, service.Process.Pid, x.groups.weightFile("service"), x.groups.scale(lowWeight), x.groups.scale(highWeight))
		daemon, failure := x.bed.Daemon(config)
		if failure != nil {
			return ofService, ofJob, failure
		}
		defer func() { err = errors.Join(err, daemon.Stop()) }()
	}
	err = errors.Join(service.gate.Close(), job.gate.Close(), service.finish(&ofService), job.finish(&ofJob))
	return ofService, ofJob, err
}

// A worker is this program in one of its roles. It begins when its gate is closed.
type worker struct {
	*exec.Cmd
	gate   io.Closer
	result io.Reader
}

func (x experiment) start(role string, weight int) (w worker, err error) {
	w.Cmd = exec.Command("/proc/self/exe", append([]string{"-role", role}, os.Args[1:]...)...)
	if w.gate, err = w.StdinPipe(); err != nil {
		return w, err
	}
	if w.result, err = w.StdoutPipe(); err != nil {
		return w, err
	}
	if err := x.bed.Start(w.Cmd); err != nil {
		return w, err
	}
	return w, x.groups.place(w.Process.Pid, role, weight)
}

func (w worker) finish(s *score) error {
	return errors.Join(json.NewDecoder(w.result).Decode(s), w.Wait())
}
