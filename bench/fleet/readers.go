package main

import (
	"fmt"
	"io"
	"net"
	"slices"
	"sync"

	"phased/event"
	"phased/test/testbed"
)

// readers are the clients of a socket. They parse nothing until the end, to leave the CPU free.
type readers struct {
	reading  sync.WaitGroup
	received [][]byte
}

func connect(socket string, clients int) (*readers, error) {
	r := &readers{received: make([][]byte, clients)}
	for i := range clients {
		conn, err := net.Dial("unix", socket)
		if err != nil {
			return nil, err
		}
		r.reading.Go(func() {
			defer conn.Close()
			r.received[i], _ = io.ReadAll(conn) // a failure shows as missing events
		})
	}
	return r, nil
}

// report compares what each client has received with the end of the log, from the first phase on.
func (r *readers) report(daemon *testbed.Daemon) error {
	r.reading.Wait()
	logged, err := daemon.Events()
	if err != nil {
		return err
	}
	complete := 0
	for _, text := range r.received {
		received, err := testbed.ParseEvents(text)
		if err != nil {
			return err
		}
		if count(received, event.Gap) == 0 && slices.EqualFunc(fromFirstPhase(received), fromFirstPhase(logged), same) {
			complete++
		}
	}
	fmt.Printf("%d of %d clients got all %d events: %d phases began, and there were %d gaps\n",
		complete, len(r.received), len(fromFirstPhase(logged)), count(logged, event.PhaseStart), count(logged, event.Gap))
	if complete < len(r.received) {
		return fmt.Errorf("%d clients lost events", len(r.received)-complete)
	}
	return nil
}

func allIdle(daemon *testbed.Daemon, targets int) error {
	logged, err := daemon.Events()
	if idle := count(logged, event.Idle); err == nil && idle < targets {
		err = fmt.Errorf("only %d of %d targets are idle", idle, targets)
	}
	return err
}

// fromFirstPhase drops the events from before the targets were given work, which a client receives
// only as a summary.
func fromFirstPhase(events []event.Event) []event.Event {
	for len(events) > 0 && (events[0].Replayed || events[0].Kind == event.Attach || events[0].Kind == event.Idle) {
		events = events[1:]
	}
	return events
}

func same(a, b event.Event) bool {
	a.Seq = b.Seq
	return a.Common == b.Common
}

func count(events []event.Event, kind event.Kind) (n int) {
	for _, e := range events {
		if e.Kind == kind {
			n++
		}
	}
	return n
}
