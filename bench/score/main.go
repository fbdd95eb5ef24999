// Score runs phased on programs whose changes of task are known, and says how well it found them.
// docs/detector.md defines the scores.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"phased/event"
)

var (
	attach = flag.String("attach", "bin/phased attach", "the command to score, less -p PID")
	length = flag.Duration("length", 30*time.Second, "of each scenario's run")
	seed   = flag.Uint64("seed", 1, "picks the order and the lengths of the tasks")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	const row = "%-12s %7v %5v %5v %6.3v %10.3v %8v %6v\n"
	fmt.Printf("%-12s %7s %5s %5s %6s %10s %8s %6s\n", "scenario", "changes", "found", "false", "f1", "right_time", "delay", "cost")
	for _, folder := range flag.Args() {
		tasks, phases, cost, err := run(folder)
		if err != nil {
			log.Fatalf("%s: %v", folder, err)
		}
		s := judge(tasks, phases)
		fmt.Printf(row, filepath.Base(folder), len(tasks), s.found, s.spurious, s.f1, s.rightTime, s.delay.Round(time.Millisecond), fmt.Sprint(cost, "%"))
	}
}

// run returns what a scenario's program did, the phases that phased announced, and what phased says it cost.
func run(folder string) (tasks, phases []interval, cost float64, err error) {
	w, err := startWorker(folder)
	if err != nil {
		return nil, nil, 0, err
	}
	defer w.stop()
	words := append(strings.Fields(*attach), "-p", strconv.Itoa(w.Process.Pid))
	phased := exec.Command(words[0], words[1:]...)
	phased.Stderr = os.Stderr
	out, err := phased.StdoutPipe()
	if err != nil {
		return nil, nil, 0, err
	}
	if err := phased.Start(); err != nil {
		return nil, nil, 0, err
	}
	lines := bufio.NewScanner(out)
	lines.Scan() // the attach event
	listened := make(chan error)
	go func() {
		var err error
		phases, cost, err = listen(lines)
		listened <- err
	}()
	tasks, err = w.follow(rand.New(rand.NewPCG(*seed, 0)), *length)
	err = errors.Join(err, phased.Process.Signal(os.Interrupt), <-listened, phased.Wait())
	return tasks, phases, cost, err
}

// listen times phases by when their events arrive, since that is when a reader could act.
func listen(lines *bufio.Scanner) (phases []interval, cost float64, err error) {
	for lines.Scan() {
		var e event.Event
		if err := json.Unmarshal(lines.Bytes(), &e); err != nil {
			return nil, 0, err
		}
		switch e.Kind {
		case event.PhaseStart:
			phases = append(phases, interval{name: strconv.Itoa(e.Phase), start: time.Now()})
		case event.PhaseEnd:
			phases[len(phases)-1].end = time.Now()
		case event.Detach:
			cost = e.Overhead
		}
	}
	return phases, cost, lines.Err()
}
