// Soak runs a daemon for a long time, while its targets start, fork, exec, compile and die, and its
// clients come, stall and go. It prints what the daemon holds, and fails if an event lacks its end
// or a target's output changes. It needs root, node, Python and a JDK.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"phased/test/testbed"
)

var (
	length   = flag.Duration("length", 30*time.Minute, "how long to run")
	speedup  = flag.Int("haste", 1, "how many times as fast targets and clients come, work and go")
	readings = flag.Int("readings", 30, "how many times to print what the daemon holds")
)

// These count the programs started, their answers, and the connections to the daemon.
var launches, answers, connections atomic.Int64

func main() { testbed.Main(soak) }

func soak(ctx context.Context, bed *testbed.Bed) error {
	programs, config, err := install(bed)
	if err != nil {
		return err
	}
	daemon, err := bed.Daemon(config)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, *length)
	defer cancel()
	var failure error
	var failed sync.Once
	var running sync.WaitGroup
	repeat := func(step func() error) {
		running.Go(func() {
			for ctx.Err() == nil {
				if err := step(); err != nil {
					failed.Do(func() { failure = err; cancel() })
				}
			}
		})
	}
	for _, p := range programs {
		repeat(func() error { return p.runFor(ctx, *length) })
		repeat(func() error { return p.runFor(ctx, upTo(10*time.Second)) })
	}
	for range 8 {
		repeat(func() error { return readFor(ctx, daemon.Socket, upTo(5*time.Second)) })
	}
	repeat(func() error { return stall(ctx, daemon.Socket, upTo(time.Minute)) })
	repeat(func() error { return stall(ctx, daemon.Socket, *length) })

	fmt.Println(heading)
	began := time.Now()
	repeat(func() error {
		sleep(ctx, *length/time.Duration(*readings))
		return printUsage(daemon.Process.Pid, time.Since(began))
	})
	running.Wait()
	if err := errors.Join(failure, daemon.Stop()); err != nil {
		return err
	}
	fmt.Printf("%d targets gave %d answers, all unchanged, and %d clients came\n", launches.Load(), answers.Load(), connections.Load())
	return checkLog(daemon)
}

func upTo(longest time.Duration) time.Duration { return rand.N(longest) / time.Duration(*speedup) }

func sleep(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}
