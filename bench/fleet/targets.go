package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"phased/test/testbed"
)

// A target is a workload, which does a few milliseconds of each task that is written to it.
type target struct{ io.Writer }

// startTargets returns the targets, and a configuration with an entry for each. Those that will be
// busy get a file of their own, so that the daemon cannot share their symbols.
func startTargets(bed *testbed.Bed, count, busy int) (targets []target, config string, err error) {
	program, err := os.ReadFile(bed.Path("workload"))
	if err != nil {
		return nil, "", err
	}
	entries := make([]string, count)
	for i := range count {
		name := fmt.Sprint("target", i)
		if i < busy {
			err = os.WriteFile(bed.Path(name), program, 0o700)
		} else {
			err = os.Link(bed.Path("workload"), bed.Path(name))
		}
		if err != nil {
			return nil, "", err
		}
		cmd := exec.Command(bed.Path(name), "-serve")
		tasks, err := cmd.StdinPipe()
		if err != nil {
			return nil, "", err
		}
		if err := bed.Start(cmd); err != nil {
			return nil, "", err
		}
		targets, entries[i] = append(targets, target{tasks}), fmt.Sprintf("{name: %s, match: {exe: DIR/%[1]s}}", name)
	}
	return targets, "history: 500MB\ntargets: [" + strings.Join(entries, ", ") + "]", nil
}

// drive keeps targets lightly busy for a time, and turns each to another task every two seconds.
func drive(ctx context.Context, busy []target, length time.Duration) error {
	const pause, phase = 25 * time.Millisecond, 2 * time.Second
	tasks := []string{"compress", "sort", "match", "decode"}
	for began := time.Now(); time.Since(began) < length && ctx.Err() == nil; time.Sleep(pause) {
		for i, t := range busy {
			ahead := time.Duration(i) * phase / 3 // so that they do not all change at once
			if _, err := fmt.Fprintln(t, tasks[int((time.Since(began)+ahead)/phase)%len(tasks)]); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}
