package main

import (
	"bufio"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"phased/test/testbed"
)

var (
	//go:embed jit.js
	jitScript string
	//go:embed script.py
	pythonScript string
	//go:embed Reload.java
	javaSource []byte
)

// A program answers each line that it reads with one line, which is always the same.
type program struct {
	name     string
	command  []string
	requests []string
	pause    time.Duration // between requests, at most
	expected map[string]string
}

// install gives each program a private copy to be matched by, and learns its answers while nothing
// samples it. It also returns the daemon's configuration.
func install(bed *testbed.Bed) ([]*program, string, error) {
	programs := []*program{{
		name: "native", command: []string{bed.Path("workload"), "-serve"}, pause: 300 * time.Millisecond,
		requests: []string{"compress", "sort", "match", "decode"},
	}, {
		name: "forks", command: []string{"sh"}, pause: 2 * time.Second,
		requests: []string{
			"seq 50000 | sort -r | cksum",
			"seq 100000 | gzip | sha256sum",
			"(i=0; while [ $i -lt 10000 ]; do i=$((i+1)); done; exec env echo $i)",
			"for i in $(seq 20); do env echo $i; done | cksum",
		},
	}, {
		name: "jit", pause: 2 * time.Second, requests: []string{"3", "5", "7", "11"},
		command: []string{"node", "--perf-basic-prof", "--no-logfile-per-isolate", "-e", jitScript},
	}, {
		name: "script", pause: 2 * time.Second, requests: []string{"3", "5", "7", "11"},
		command: []string{"/usr/bin/python3", "-c", pythonScript},
	}, {
		name: "jvm", pause: 2 * time.Second, requests: []string{"3", "5", "7", "11"},
		command: []string{"java", "-Xmx32m", "-XX:-UsePerfData", "-cp", bed.Path(""), "Reload"},
	}}
	if err := errors.Join(os.WriteFile(bed.Path("Reload.java"), javaSource, 0o600), exec.Command("javac", bed.Path("Reload.java")).Run()); err != nil {
		return nil, "", fmt.Errorf("compile Reload.java: %w", err)
	}
	var entries []string
	for _, p := range programs {
		if err := errors.Join(p.copyTo(bed.Path(p.name)), p.learnAnswers()); err != nil {
			return nil, "", err
		}
		entries = append(entries, fmt.Sprintf("{name: %s, match: {exe: DIR/%[1]s/bin/%[1]s}}", p.name))
	}
	return programs, "history: 20MB\ntargets: [" + strings.Join(entries, ", ") + "]", nil
}

// copyTo puts the program in a new folder, beside a link to the libraries in which Java and Python look for themselves.
func (p *program) copyTo(folder string) error {
	original, err := exec.LookPath(p.command[0])
	if err == nil {
		original, err = filepath.EvalSymlinks(original)
	}
	if err != nil {
		return err
	}
	code, err := os.ReadFile(original)
	p.command[0] = filepath.Join(folder, "bin", p.name)
	return errors.Join(err, os.MkdirAll(filepath.Dir(p.command[0]), 0o700), os.WriteFile(p.command[0], code, 0o700),
		os.Symlink(filepath.Join(original, "../../lib"), filepath.Join(folder, "lib")))
}

func (p *program) learnAnswers() error {
	p.expected = map[string]string{}
	return p.run(func(ask func(string) (string, error)) (err error) {
		for _, request := range p.requests {
			if p.expected[request], err = ask(request); err != nil {
				break
			}
		}
		return err
	})
}

// runFor runs the program once, and turns it to another request every few seconds.
func (p *program) runFor(ctx context.Context, length time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, length)
	defer cancel()
	launches.Add(1)
	return p.run(func(ask func(string) (string, error)) error {
		for ; ctx.Err() == nil; sleep(ctx, upTo(p.pause)) {
			request := p.requests[time.Now().UnixMilli()*int64(*speedup)/4000%int64(len(p.requests))]
			answer, err := ask(request)
			if err != nil {
				return err
			}
			if answer != p.expected[request] {
				return fmt.Errorf("%s answered %q with %q, not %q", p.name, request, answer, p.expected[request])
			}
			answers.Add(1)
		}
		return nil
	})
}

// run starts the program and calls talk to send it requests. It then either closes the program's input
// or kills the program, at random.
func (p *program) run(talk func(ask func(string) (string, error)) error) error {
	cmd := exec.Command(p.command[0], p.command[1:]...)
	cmd.Dir, cmd.Stderr = filepath.Dir(cmd.Path), os.Stderr // node leaves a log
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return err
	}
	defer os.Remove(fmt.Sprintf("/tmp/perf-%d.map", cmd.Process.Pid))
	lines := bufio.NewReader(out)
	err := talk(func(request string) (string, error) {
		if _, err := io.WriteString(in, request+"\n"); err != nil {
			return "", err
		}
		return lines.ReadString('\n')
	})
	if rand.N(2) == 0 {
		return errors.Join(err, in.Close(), cmd.Wait())
	}
	err = errors.Join(err, cmd.Process.Kill())
	_ = cmd.Wait() // the error only reports the kill
	return err
}
