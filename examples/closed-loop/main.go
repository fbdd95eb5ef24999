// Closed-loop measures tuning by phases against fixed settings. A service that alternates between
// requests and batch work shares one CPU with a job that encodes frames. Both have deadlines, and
// the setting is the service's CPU weight. It needs root, to make cgroups.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strconv"
	"time"

	"github.com/prometheus/procfs"

	"phased/test/testbed"
)

// The weights, on the scale of cgroup v2.
const (
	jobWeight  = 100
	lowWeight  = 10
	highWeight = 1000
)

var fixedWeights = []int{lowWeight, 50, 100, 200, highWeight}

var (
	cpu    = flag.Int("cpu", 0, "the CPU to compete for")
	phase  = flag.Duration("phase", 2*time.Second, "how long each of the service's phases lasts")
	rounds = flag.Int("rounds", 2, "how many times it goes through both, for each setting")
	role   = flag.String("role", "", "be the service or the job, as the experiment's own processes are")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	run := compare
	if *role != "" {
		run = runWorker
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func compare() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	groups, err := newCgroups("service", "job")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, groups.remove()) }()
	bed, err := testbed.New()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, bed.Close()) }()

	const row = "%-9s  %16s  %14s  %10s  %10s\n"
	fmt.Printf(row, "weight", "requests on time", "frames on time", "batch work", "other load")
	try := func(name string, weight int, tuned bool) error {
		began, before := time.Now(), busyTime()
		service, job, err := experiment{bed, groups}.run(weight, tuned)
		others := max(0, busyTime()-before-service.Used-job.Used)
		if err == nil {
			fmt.Printf(row, name, service.onTime(), job.onTime(), fmt.Sprintf("%.2f s", service.Batch.Seconds()),
				fmt.Sprintf("%d%%", 100*others/time.Since(began)))
		}
		return errors.Join(err, ctx.Err())
	}
	for _, weight := range fixedWeights {
		if err := try(strconv.Itoa(weight), weight, false); err != nil {
			return err
		}
	}
	return try("by phase", highWeight, true)
}

// busyTime returns how long the CPU has worked for anyone. Much other load makes a row meaningless.
func busyTime() time.Duration {
	proc, _ := procfs.NewDefaultFS() // nothing else here works without /proc either
	stat, _ := proc.Stat()
	times := stat.CPU[int64(*cpu)]
	return time.Duration((times.User + times.Nice + times.System + times.Steal) * float64(time.Second))
}
