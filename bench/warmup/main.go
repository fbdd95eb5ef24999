// Warmup sets the steady event against each program's own throughput, which phased never sees. docs/steady.md has the results.
//
// A program is a script. It prints the pid to watch, and then, a few times a second, how much work it has done so far.
package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

var (
	wait   = flag.String("wait", "bin/phased wait --steady", "the command to judge, less -p PID")
	length = flag.Duration("length", time.Minute, "of each run; the final throughput is that of its last quarter")
)

// A reading is how much work had been done by a time.
type reading struct {
	at   time.Duration
	work float64
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	const row = "%-12s %9v %9v %9v %11s\n"
	fmt.Printf(row, "program", "90% at", "steady at", "limit", "throughput")
	for _, script := range flag.Args() {
		readings, steady, err := run(script)
		if err != nil {
			log.Fatalf("%s: %v", script, err)
		}
		const tenth = 100 * time.Millisecond
		end := readings[len(readings)-1].at
		final, warm := throughput(readings, end*3/4, end), time.Duration(0)
		for warm < end && around(readings, warm) < 0.9*final {
			warm += tenth
		}
		came, share := "never", "-"
		if steady > 0 {
			came, share = steady.Round(tenth).String(), fmt.Sprintf("%.0f%%", 100*around(readings, steady)/final)
		}
		fmt.Printf(row, strings.TrimSuffix(filepath.Base(script), ".sh"), warm, came, 2*warm+10*time.Second, share)
	}
}

// around returns the throughput in the two seconds round a time.
func around(readings []reading, at time.Duration) float64 {
	return throughput(readings, at-time.Second, at+time.Second)
}

func throughput(readings []reading, from, to time.Duration) float64 {
	var first, last reading
	for _, r := range readings {
		if r.at <= from {
			first = r
		}
		if last = r; r.at >= to {
			break
		}
	}
	return (last.work - first.work) / (last.at - first.at).Seconds()
}

// run returns a program's readings, and when it was found steady. That is 0 if it never was.
func run(script string) (readings []reading, steady time.Duration, err error) {
	scratch, err := os.MkdirTemp("", "warmup-")
	if err != nil {
		return nil, 0, err
	}
	defer os.RemoveAll(scratch)
	program := exec.Command("bash", script, scratch)
	program.Stderr, program.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Setpgid: true}
	out, err := program.StdoutPipe()
	if err := errors.Join(err, program.Start()); err != nil {
		return nil, 0, err
	}
	defer func() { _ = syscall.Kill(-program.Process.Pid, syscall.SIGKILL) }()
	lines := bufio.NewScanner(out)
	lines.Scan()
	words := append(strings.Fields(*wait), "-p", lines.Text(), "--timeout", length.String())
	began, came := time.Now(), make(chan time.Duration)
	go func() {
		if exec.Command(words[0], words[1:]...).Run() == nil {
			came <- time.Since(began)
		}
		close(came)
	}()
	for time.Since(began) < *length && lines.Scan() {
		work, _ := strconv.ParseFloat(lines.Text(), 64)
		readings = append(readings, reading{time.Since(began), work})
	}
	if time.Since(began) < *length {
		return nil, 0, errors.New("it ended early")
	}
	return readings, <-came, nil
}
