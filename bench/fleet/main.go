// Fleet measures a daemon that has many targets and many clients: its memory, descriptors and CPU
// time, and whether each client gets every event. Run it as root, or there are no BPF maps to count.
package main

import (
	"context"
	"flag"
	"fmt"
	"time"

	"phased/test/testbed"
)

var (
	targetCount = flag.Int("targets", 200, "how many targets there are")
	busyCount   = flag.Int("busy", 10, "how many of them work, in the second half")
	clientCount = flag.Int("clients", 100, "how many clients read the socket")
	half        = flag.Duration("half", 20*time.Second, "how long to measure with all targets idle, and then with some busy")
)

func main() { testbed.Main(measure) }

func measure(ctx context.Context, bed *testbed.Bed) error {
	targets, config, err := startTargets(bed, *targetCount, *busyCount)
	if err != nil {
		return err
	}
	began := time.Now()
	daemon, err := bed.Daemon(config)
	if err != nil {
		return err
	}
	if err := testbed.Await(func() error { return allIdle(daemon, len(targets)) }); err != nil {
		return err
	}
	fmt.Printf("%d targets were attached and found idle in %.1f s\n", len(targets), time.Since(began).Seconds())
	clients, err := connect(daemon.Socket, *clientCount)
	if err != nil {
		return err
	}
	time.Sleep(time.Second) // let the clients read the present state

	for _, busy := range [][]target{nil, targets[:min(*busyCount, len(targets))]} {
		used, err := usageDuring(daemon.Process.Pid, func() error { return drive(ctx, busy, *half) })
		if err != nil {
			return err
		}
		fmt.Printf("%3d busy: %v\n", len(busy), used)
	}
	if err := daemon.Stop(); err != nil {
		return err
	}
	return clients.report(daemon)
}
