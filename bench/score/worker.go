package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A scenario is a program that does a few milliseconds of work for each line that it reads, and
// answers with a line. In the commands, {here} is its folder and {scratch} a temporary one.
type scenario struct {
	Build   string
	Command string
	Tasks   map[string]string // the line that asks for each
}

// A worker is a scenario's running program.
type worker struct {
	*exec.Cmd
	scenario
	scratch  string
	requests io.Writer
	answers  *bufio.Scanner
}

func startWorker(folder string) (*worker, error) {
	w := new(worker)
	text, err := os.ReadFile(filepath.Join(folder, "scenario.json"))
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text, &w.scenario); err != nil {
		return nil, err
	}
	if folder, err = filepath.Abs(folder); err != nil {
		return nil, err
	}
	if w.scratch, err = os.MkdirTemp("", "score"); err != nil {
		return nil, err
	}
	shell := func(line string) *exec.Cmd {
		cmd := exec.Command("sh", "-c", strings.NewReplacer("{here}", `"$0"`, "{scratch}", `"$1"`).Replace(line), folder, w.scratch)
		cmd.Dir, cmd.Stderr = w.scratch, os.Stderr
		return cmd
	}
	w.Cmd = shell("exec " + w.Command)
	requests, inErr := w.StdinPipe()
	answers, outErr := w.StdoutPipe()
	w.requests, w.answers = requests, bufio.NewScanner(answers)
	if err = errors.Join(inErr, outErr, shell(w.Build).Run()); err == nil {
		err = w.Start()
	}
	for task := range w.Tasks {
		if err == nil {
			_, err = w.do(task, time.Second) // lets a JIT compile it
		}
	}
	if err != nil {
		w.stop()
		return nil, err
	}
	return w, nil
}

func (w *worker) do(task string, length time.Duration) (interval, error) {
	start := time.Now()
	for time.Since(start) < length {
		if _, err := fmt.Fprintln(w.requests, w.Tasks[task]); err != nil || !w.answers.Scan() {
			return interval{}, errors.New("the program has exited")
		}
	}
	return interval{task, start, time.Now()}, nil
}

// follow does tasks at random, for one to three seconds each.
func (w *worker) follow(random *rand.Rand, length time.Duration) ([]interval, error) {
	names := slices.Sorted(maps.Keys(w.Tasks))
	var done []interval
	for start, i := time.Now(), 0; time.Since(start) < length; {
		i = (i + 1 + random.IntN(len(names)-1)) % len(names)
		task, err := w.do(names[i], time.Second+time.Duration(random.Int64N(int64(2*time.Second))))
		if err != nil {
			return nil, err
		}
		done = append(done, task)
	}
	return done, nil
}

func (w *worker) stop() {
	if w.Process != nil {
		_ = w.Process.Kill()
		_ = w.Wait()
	}
	_ = os.RemoveAll(w.scratch)
}
