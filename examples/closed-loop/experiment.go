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

// tuning is all that phased is told: the service gives way while it compacts.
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

// run lets the two compete once, with the service starting at the given weight.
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

// A player is this program in one of its roles. It begins when its gate is closed.
type player struct {
	*exec.Cmd
	gate   io.Closer
	result io.Reader
}

func (x experiment) start(role string, weight int) (p player, err error) {
	p.Cmd = exec.Command("/proc/self/exe", append([]string{"-role", role}, os.Args[1:]...)...)
	if p.gate, err = p.StdinPipe(); err != nil {
		return p, err
	}
	if p.result, err = p.StdoutPipe(); err != nil {
		return p, err
	}
	if err := x.bed.Start(p.Cmd); err != nil {
		return p, err
	}
	return p, x.groups.place(p.Process.Pid, role, weight)
}

func (p player) finish(s *score) error {
	return errors.Join(json.NewDecoder(p.result).Decode(s), p.Wait())
}
